use std::fs;

use goal_store::{Node, Project, StoreError};

use crate::Scratch;

#[tokio::test]
async fn a_project_is_the_nearest_anet_folder_up_to_the_git_root() {
    let scratch = Scratch::new();
    let top = &scratch.node.project;
    for folder in [
        "user/.anet",
        "user/plain/deep",
        "old/.anet",
        "old/sub",
        "old/repo/.git",
        "old/repo/a/b",
        "old/repo/c/.anet/x",
    ] {
        fs::create_dir_all(top.join(folder)).unwrap();
    }
    let store = scratch.open();
    let find =
        async |folder| Project::find(&top.join(folder), &scratch.home, Some(&top.join("user")), &store).await;
    for (folder, root) in [
        ("user/plain/deep", "user/plain/deep"),
        ("old/sub", "old"),
        ("old/repo/a/b", "old/repo"),
        ("old/repo/c/.anet/x", "old/repo/c"),
    ] {
        assert_eq!(find(folder).await.unwrap().root(), top.join(root));
    }
    assert!(matches!(find("user").await, Err(StoreError::ProjectIsHome(_))));
}

#[test]
fn a_node_is_never_written_through_a_link_or_outside_its_project() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(scratch.folder.path(), scratch.node.project.join(".anet")).unwrap();
    assert!(scratch.node.create_folder().unwrap_err().to_string().contains("symbolic link"));
    for name in ["", "..", "a/b", "a b", "a\u{1b}"] {
        assert!(Node::new("/p", name).is_err(), "{name:?}");
    }
    assert!(Node::new("/p", "巡检-2").is_ok());
}

#[test]
fn goals_do_not_share_a_folder_nor_work_above_or_below_one_another() {
    let home = Scratch::new();
    let lock = |folder: &str| home.home.lock_folder(folder.as_ref());
    let held = lock("/code/a").unwrap();
    assert_eq!(
        ["/code/a", "/code", "/code/a/sub", "/code/b"].map(|folder| lock(folder).is_ok()),
        [false, false, false, true]
    );
    drop(held);
    assert!(lock("/code/a").is_ok());
}
