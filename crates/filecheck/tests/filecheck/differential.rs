//! Compares exit status and diagnostics, byte for byte, with those of LLVM's FileCheck.
//!
//! `FILECHECK_CASES` sets how many cases run. `FILECHECK_PAIRS` names a folder of real check
//! files and inputs, as `benches/inputs/filecheck-pairs.sh` records them, to mutate besides the examples.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use crate::Case;
use crate::mutate::{Random, examples, mutate};

#[test]
#[ignore = "needs the toolchain"]
fn agrees_with_llvm() {
    let cases = std::env::var("FILECHECK_CASES").map_or(500, |count| count.parse().unwrap());
    let examples = examples();
    let real = std::env::var_os("FILECHECK_PAIRS").map(|folder| pairs(folder.as_ref()));
    let scratch = tempfile::tempdir().unwrap();
    let (mut codes, mut disagreements) = ([0; 3], 0);
    for number in 0..cases {
        if number % 5000 == 4999 {
            println!("{number} cases so far, with {disagreements} disagreements");
        }
        let mut random = Random::new(number);
        let seeds = real
            .as_ref()
            .filter(|_| number % 5 != 0)
            .unwrap_or(&examples);
        let case = mutate(random.pick(seeds).clone(), &mut random);
        let (ours, (code, stderr)) = (case.run(), llvm(&case, scratch.path()));
        codes[usize::from(ours.code.unwrap())] += 1;
        if (ours.code.map(i32::from), &ours.stderr) != (code, &stderr) {
            disagreements += 1;
            let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("case-{number}"));
            fs::create_dir_all(&kept).unwrap();
            llvm(&case, &kept);
            fs::write(kept.join("ours"), &ours.stderr).unwrap();
            fs::write(kept.join("theirs"), stderr).unwrap();
            println!(
                "{:?}, not {code:?}: {} {:?}",
                ours.code,
                kept.display(),
                case.arguments
            );
        }
    }
    println!("{cases} cases; exit status 0, 1 and 2: {codes:?}");
    assert_eq!(disagreements, 0);
}

fn llvm(case: &Case, folder: &Path) -> (Option<i32>, Vec<u8>) {
    fs::write(folder.join("checks"), &case.checks).unwrap();
    fs::write(folder.join("input"), &case.input).unwrap();
    let output = Command::new("FileCheck")
        .arg("checks")
        .args(&case.arguments)
        .current_dir(folder)
        .env_remove("FILECHECK_OPTS")
        .stdin(File::open(folder.join("input")).unwrap())
        .output()
        .expect("FileCheck should be on PATH");
    (output.status.code(), output.stderr)
}

fn pairs(folder: &Path) -> Vec<Case> {
    let mut pairs: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|e| e.unwrap().path())
        .collect();
    pairs.sort();
    let case = |pair: &std::path::PathBuf| Case {
        arguments: (fs::read_to_string(pair.join("arguments"))
            .unwrap()
            .lines()
            .map(String::from))
        .collect(),
        checks: fs::read(pair.join("checks")).unwrap(),
        input: fs::read(pair.join("input")).unwrap(),
    };
    pairs.iter().map(case).collect()
}
