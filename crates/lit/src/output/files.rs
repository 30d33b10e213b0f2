//! `-o` and `--xunit-xml-output`, in lit's formats.

use std::io;
use std::path::Path;

use serde_json::json;
use verdict::Verdict;

use super::{Code, Row, output_of};
use crate::Error;
use crate::arguments::Files;

type Format = fn(&[&Row<'_>], f64) -> String;

pub(crate) fn write_files(files: &Files, rows: &[&Row<'_>], seconds: f64) -> Result<(), Error> {
    let wanted = |row: &&Row<'_>| row.code.is_failure() || !files.report_failures_only;
    let rows: Vec<_> = rows.iter().copied().filter(wanted).collect();
    let formats: [(_, Format); 2] = [(&files.output, json), (&files.xunit_xml_output, xml)];
    for (path, format) in formats {
        if let Some(path) = path {
            write(
                path,
                &format(&rows, seconds),
                files.use_unique_output_file_name,
            )
            .map_err(|cause| Error::Write {
                path: path.clone(),
                cause,
            })?;
        }
    }
    Ok(())
}

fn write(path: &Path, text: &str, unique: bool) -> io::Result<()> {
    if !unique {
        return ::files::write(path, text);
    }
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let prefix = format!("{}.", path.file_stem().unwrap_or_default().display());
    let suffix = path
        .extension()
        .map(|extension| format!(".{}", extension.display()));
    let file = tempfile::Builder::new()
        .prefix(&prefix)
        .suffix(&suffix.unwrap_or_default())
        .tempfile_in(folder)?;
    // The empty file holds the name, and is removed if the text cannot be written.
    let name = file.into_temp_path();
    ::files::write(&name, text)?;
    Ok(name.keep().map(drop)?)
}

fn json(rows: &[&Row<'_>], seconds: f64) -> String {
    let tests = rows
        .iter()
        .filter_map(|row| row.result.as_ref())
        .map(|result| {
            json!({
                "code": result.verdict,
                "elapsed": result.seconds,
                "name": result.id,
                "output": output_of(result),
            })
        });
    let tests: Vec<_> = tests.collect();
    format!(
        "{:#}\n",
        json!({ "__version__": [22, 0, 0], "elapsed": seconds, "tests": tests })
    )
}

fn xml(rows: &[&Row<'_>], seconds: f64) -> String {
    let mut text =
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites time=\"{seconds:.2}\">\n");
    for rows in rows.chunk_by(|a, b| a.test.suite.name == b.test.suite.name) {
        let suite = escape(&rows[0].test.suite.name.replace('.', "-"));
        text += &format!(
            "<testsuite name=\"{suite}\" tests=\"{}\" failures=\"{}\" skipped=\"{}\" time=\"{:.2}\">\n",
            rows.len(),
            rows.iter().filter(|row| row.code.is_failure()).count(),
            rows.iter().filter_map(|row| skip_reason(row)).count(),
            rows.iter().map(|row| row.seconds()).sum::<f64>(),
        );
        text.extend(rows.iter().map(|row| test_case(row, &suite)));
        text += "</testsuite>\n";
    }
    text + "</testsuites>\n"
}

fn test_case(row: &Row<'_>, suite: &str) -> String {
    let (class, name) = match row.test.path().rsplit_once('/') {
        Some((folder, name)) => (escape(&folder.replace('.', "_")), name),
        None => (suite.to_owned(), row.test.path()),
    };
    let (name, seconds) = (escape(name), row.seconds());
    let start =
        format!("<testcase classname=\"{suite}.{class}\" name=\"{name}\" time=\"{seconds:.2}\"");
    let inner = match (&row.result, skip_reason(row)) {
        (_, Some(reason)) => format!("<skipped message=\"{}\"/>", escape(reason)),
        (Some(result), None) if row.code.is_failure() => {
            let output = allowed(output_of(result)).replace("]]>", "]]]]><![CDATA[>");
            format!("<failure><![CDATA[{output}]]></failure>")
        }
        _ => return start + "/>\n",
    };
    format!("{start}>\n  {inner}\n</testcase>\n")
}

fn skip_reason<'a>(row: &'a Row<'_>) -> Option<&'a str> {
    match row.code {
        Code::Excluded => Some("Test not selected (--filter, --max-tests)"),
        Code::Skipped => Some("User interrupt"),
        Code::Ran(Verdict::Unsupported) => row.result.as_ref().map(output_of),
        Code::Ran(_) => None,
    }
}

/// The text without the characters that XML cannot hold.
fn allowed(text: &str) -> String {
    text.replace(|c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'), "")
}

fn escape(text: &str) -> String {
    let text = allowed(text).replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}
