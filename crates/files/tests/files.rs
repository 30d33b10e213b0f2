//! Files are written whole, whatever their paths lead to.

use std::fs;
use std::io::Write;
use std::path::Path;

use crosslit_files::{Clash, Draft, Growing, check_outputs, write};

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_draft_changes_nothing_until_it_is_committed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/folder/a");
    write(&path, "old").unwrap();
    let [mut dropped, mut first, mut second] = [(); 3].map(|()| Draft::new(&path).unwrap());
    dropped.write_all(b"never").unwrap();
    first.write_all(b"the first").unwrap();
    second.write_all(b"second").unwrap();
    drop(dropped);
    let first = first.seal().unwrap();
    assert_eq!(text(&path), "old");
    first.commit().unwrap();
    assert_eq!(text(&path), "the first");
    second.commit().unwrap();
    assert_eq!(text(&path), "second");
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_growing_file_is_always_whole_and_two_do_not_mix() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let mut first = Growing::create(&path, b"0[", b"unfinished]").unwrap();
    first.append(b"a,", b"unfinished]").unwrap();
    first.rewrite_head(b"1").unwrap();
    assert_eq!(text(&path), "1[a,unfinished]");
    let mut second = Growing::create(&path, b"0[", b"unfinished]").unwrap();
    first.append(b"a long result,", b"unfinished]").unwrap();
    second.append(b"]", b"").unwrap();
    second.finish().unwrap();
    assert_eq!(text(&path), "0[]");
}

#[test]
fn an_output_may_be_neither_an_input_nor_another_output() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    write(&at("in"), "").unwrap();
    write(&at("out"), "").unwrap();
    fs::hard_link(at("in"), at("alias")).unwrap();
    let check = |outputs: [_; 2]| check_outputs(outputs.map(at), [at("in")]);
    assert_eq!(check(["out", "new"]), Ok(()));
    assert_eq!(check(["out", "alias"]), Err(Clash::Input(at("alias"))));
    let twice = Clash::Outputs(at("sub/../new"));
    assert_eq!(check(["new", "sub/../new"]), Err(twice));
}

#[cfg(unix)]
mod unix {
    use std::io::Read;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn links_and_permissions_stay() {
        let folder = tempfile::tempdir().unwrap();
        let (link, real) = (folder.path().join("link"), folder.path().join("sub/real"));
        symlink("sub/real", &link).unwrap();
        write(&link, "through a dangling link").unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o750)).unwrap();
        write(&link, "new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(text(&real), "new");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o750);

        let endless = folder.path().join("endless");
        symlink("endless", &endless).unwrap();
        assert!(write(&endless, "").is_err());
    }

    #[test]
    fn pipes_and_inherited_files_are_written_directly() {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let name = format!("/dev/fd/{}", writer.as_raw_fd());
        let mut report = Growing::create(name.as_ref(), b"0[", b"unfinished]").unwrap();
        report.append(b"a]", b"").unwrap();
        report.rewrite_head(b"1").unwrap();
        report.finish().unwrap();
        drop(writer);
        let mut read = String::new();
        reader.read_to_string(&mut read).unwrap();
        assert_eq!(read, "1[a]");

        let mut log = tempfile::NamedTempFile::new().unwrap();
        log.write_all(b"earlier, ").unwrap();
        write(format!("/dev/fd/{}", log.as_raw_fd()).as_ref(), "later").unwrap();
        assert_eq!(text(log.path()), "earlier, later");
        write("/dev/null".as_ref(), "nothing").unwrap();
    }
}
