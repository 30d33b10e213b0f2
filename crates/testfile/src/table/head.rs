//! Reads a table's file, and the files that it extends, into their parts.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use minijinja::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Place, Snippet, TableError, limits};

pub(super) struct Head {
    pub(super) start: Place,
    pub(super) name: Option<Snippet>,
    pub(super) exclusions: Vec<Snippet>,
    /// A table's own come before those that it inherits.
    pub(super) axes: Vec<Axis>,
    /// If two values have the same name, the earlier one is used.
    pub(super) values: Vec<(String, Value)>,
    pub(super) template: Option<Snippet>,
}

pub(super) struct Axis {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) rows: Vec<Row>,
}

pub(super) struct Row {
    pub(super) place: Place,
    /// What the axis's own variable is.
    pub(super) value: Value,
    /// The further variables that the row sets.
    pub(super) columns: Vec<(String, Value)>,
}

const KEYS: [&str; 5] = ["extends", "name", "exclude", "values", "axes"];

/// Whether a text has a table's head and a template, whatever its file is named.
pub(crate) fn is_table(text: &str) -> bool {
    let Some((head, _)) = text.trim_start_matches('\u{feff}').split_once("\n---") else {
        return false;
    };
    // Other tests have such a line too, and parsing their shaders as TOML is slow.
    let may_set_key = |line: &str| {
        let line = line.trim_start_matches([' ', '\t', '[', '"', '\'']);
        KEYS.iter().any(|key| line.starts_with(key))
    };
    head.lines().any(may_set_key)
        && DeTable::parse(head.trim_end()).is_ok_and(|root| {
            let mut keys = root.get_ref().keys().map(|key| key.get_ref().as_ref());
            keys.any(|key| KEYS.contains(&key))
        })
}

impl Head {
    pub(super) fn load(
        path: &Path,
        read: &dyn Fn(&Path) -> io::Result<String>,
    ) -> Result<Self, TableError> {
        let mut file: Arc<Path> = path.into();
        let mut named_at = Place {
            file: file.clone(),
            line: 1,
        };
        let mut head = Self {
            start: named_at.clone(),
            name: None,
            exclusions: Vec::new(),
            axes: Vec::new(),
            values: Vec::new(),
            template: None,
        };
        for _ in 0..limits::FILES {
            let text = read(&file).map_err(|cause| {
                named_at.error(format!("cannot read {}: {cause}", file.display()))
            })?;
            let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
            let Some(base) = head.inherit(&Reader::new(&file, &text))? else {
                return Ok(head);
            };
            file = file.with_file_name(base.text).into();
            named_at = base.place;
        }
        Err(named_at.error(format!(
            "`extends` leads in a circle, or past the limit of {} files",
            limits::FILES
        )))
    }

    /// Takes from a file whatever is not settled yet, and returns its `extends`.
    fn inherit(&mut self, reader: &Reader<'_>) -> Result<Option<Snippet>, TableError> {
        let root = DeTable::parse(reader.head).map_err(|error| {
            let place = reader.place(error.span().unwrap_or(0..0));
            let is_template = |line: &str| line.starts_with(['/', '%', '$']);
            match reader.head.lines().nth(place.line - 1) {
                Some(line) if is_template(line) => {
                    place.error("a line of `---` must come between the head and the template")
                }
                _ => place.error(error.message()),
            }
        })?;
        let mut base = None;
        for (key, place, value) in reader.entries(root.get_ref()) {
            match key {
                "extends" => base = Some(reader.snippet(value)?),
                "name" => _ = self.name.get_or_insert(reader.snippet(value)?),
                "exclude" => {
                    let list = value.get_ref().as_array();
                    for item in list.map_or(std::slice::from_ref(value), |list| list) {
                        self.exclusions.push(reader.snippet(item)?);
                    }
                }
                "values" => self.values.extend(reader.variables(value)?),
                "axes" => {
                    for (name, place, rows) in reader.entries(reader.table(value)?) {
                        let axis = reader.axis(name, place, rows)?;
                        if !self.axes.iter().any(|own| own.name == name) {
                            self.axes.push(axis);
                        }
                    }
                }
                _ => {
                    let keys = KEYS.join(", ");
                    return Err(place.error(format!("unknown key `{key}`; a table has {keys}")));
                }
            }
        }
        self.template = self.template.take().or_else(|| reader.template());
        Ok(base)
    }
}

type Item<'a> = Spanned<DeValue<'a>>;

struct Reader<'a> {
    file: &'a Arc<Path>,
    head: &'a str,
    template: Option<&'a str>,
    line_ends: Vec<usize>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a Arc<Path>, text: &'a str) -> Self {
        let lines = text.split_inclusive('\n');
        let length = (lines.take_while(|line| line.trim_end() != "---"))
            .map(str::len)
            .sum();
        let (head, rest) = text.split_at(length);
        Self {
            file,
            head,
            template: rest.split_once('\n').map(|(_, template)| template),
            line_ends: head.match_indices('\n').map(|(at, _)| at).collect(),
        }
    }

    fn template(&self) -> Option<Snippet> {
        let text = self.template.filter(|text| !text.trim().is_empty())?;
        Some(Snippet {
            text: text.into(),
            place: self.place(self.head.len()..0).below(1),
        })
    }

    fn place(&self, span: Range<usize>) -> Place {
        Place {
            file: self.file.clone(),
            line: self.line_ends.partition_point(|&end| end < span.start) + 1,
        }
    }

    /// In the order in which they are written.
    fn entries<'t>(&self, table: &'t DeTable<'t>) -> Vec<(&'t str, Place, &'t Item<'t>)> {
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        (entries.into_iter())
            .map(|(key, value)| (key.get_ref().as_ref(), self.place(key.span()), value))
            .collect()
    }

    fn mismatch(&self, item: &Item<'_>, wanted: &str) -> TableError {
        let found = item.get_ref().type_str();
        (self.place(item.span())).error(format!("expected {wanted}, and found this {found}"))
    }

    fn table<'t>(&self, item: &'t Item<'t>) -> Result<&'t DeTable<'t>, TableError> {
        let table = item.get_ref().as_table();
        table.ok_or_else(|| self.mismatch(item, "keys and values"))
    }

    fn snippet(&self, item: &Item<'_>) -> Result<Snippet, TableError> {
        let text = item.get_ref().as_str();
        Ok(Snippet {
            text: text.ok_or_else(|| self.mismatch(item, "a string"))?.into(),
            place: self.place(item.span()),
        })
    }

    fn axis(&self, name: &str, place: Place, rows: &Item<'_>) -> Result<Axis, TableError> {
        check_variable(name, &place)?;
        let rows: Result<Vec<_>, _> = match rows.get_ref() {
            DeValue::Array(values) => (values.iter())
                .map(|value| {
                    Ok(Row {
                        place: self.place(value.span()),
                        value: self.value(value)?,
                        columns: Vec::new(),
                    })
                })
                .collect(),
            DeValue::Table(rows) => (self.entries(rows).into_iter())
                .map(|(value, place, columns)| {
                    Ok(Row {
                        place,
                        value: value.into(),
                        columns: self.variables(columns)?,
                    })
                })
                .collect(),
            _ => Err(self.mismatch(rows, "a list of values, or rows")),
        };
        let (name, rows) = (name.to_owned(), rows?);
        if rows.is_empty() {
            return Err(place.error(format!("the axis `{name}` has no values")));
        }
        Ok(Axis { name, place, rows })
    }

    fn variables(&self, item: &Item<'_>) -> Result<Vec<(String, Value)>, TableError> {
        let entries = self.entries(self.table(item)?).into_iter();
        entries
            .map(|(name, place, value)| {
                check_variable(name, &place)?;
                Ok((name.into(), self.value(value)?))
            })
            .collect()
    }

    fn value(&self, item: &Item<'_>) -> Result<Value, TableError> {
        let value = match item.get_ref() {
            DeValue::String(text) => Some(text.as_ref().into()),
            DeValue::Boolean(flag) => Some((*flag).into()),
            DeValue::Integer(number) => {
                let (digits, radix) = (number.as_str(), number.radix());
                let signed = i64::from_str_radix(digits, radix).map(Value::from);
                (signed.or_else(|_| u64::from_str_radix(digits, radix).map(Value::from))).ok()
            }
            DeValue::Float(number) => number.as_str().parse::<f64>().ok().map(Value::from),
            DeValue::Datetime(_) => None,
            DeValue::Array(items) => {
                let items = items.iter().map(|item| self.value(item));
                Some(items.collect::<Result<Vec<_>, _>>()?.into())
            }
            DeValue::Table(table) => {
                let entries = self.entries(table).into_iter();
                let pairs = entries.map(|(key, _, item)| Ok((key, self.value(item)?)));
                Some(Value::from_pairs(pairs.collect::<Result<Vec<_>, _>>()?))
            }
        };
        value.ok_or_else(|| self.mismatch(item, "text, a flag or a number of at most 64 bits"))
    }
}

fn check_variable(name: &str, place: &Place) -> Result<(), TableError> {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Ok(());
    }
    Err(place.error(format!(
        "`{}` cannot name a variable: use a letter, and then letters, digits and `_`",
        name.escape_debug()
    )))
}
