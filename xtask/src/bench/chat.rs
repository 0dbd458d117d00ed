pub fn run(_: usize) -> anyhow::Result<()> {
    anyhow::bail!("not written")
}
