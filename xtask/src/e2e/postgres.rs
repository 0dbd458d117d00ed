pub const CASES: &[super::Case] = &[];
pub fn store_tests() -> anyhow::Result<()> {
    anyhow::bail!("not written")
}
