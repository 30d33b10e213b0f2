//! A table's variables. A combination of one row from each axis is a number, whose digits are the
//! rows, so that any one test's variables are at hand without the others'.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::Object;

use super::head::{Axis, Head};
use super::sections::Detail;
use super::{TableError, limits};

#[derive(Debug)]
pub(super) struct Axes {
    names: Vec<String>,
    variables: HashMap<String, Variable>,
    combinations: usize,
}

#[derive(Debug)]
struct Variable {
    /// How many combinations in a row have the same value.
    stride: usize,
    /// One for each row of its axis.
    values: Vec<Value>,
}

impl Axes {
    pub(super) fn new(head: &Head) -> Result<Self, TableError> {
        if head.axes.is_empty() {
            return Err(head.start.error("the table has no `[axes]`"));
        }
        let mut combinations = 1_usize;
        for axis in &head.axes {
            combinations = combinations.saturating_mul(axis.rows.len());
            if combinations > limits::COMBINATIONS {
                return Err(axis.place.error(format!(
                    "with the axis `{}`, the table is past the limit of {} combinations",
                    axis.name,
                    limits::COMBINATIONS
                )));
            }
        }
        let defaults: HashMap<_, _> = (head.values.iter().rev())
            .map(|(name, value)| (name.as_str(), value))
            .collect();
        let mut variables = HashMap::new();
        let mut stride = combinations;
        for axis in &head.axes {
            stride /= axis.rows.len();
            let own = axis.rows.iter().map(|row| row.value.clone()).collect();
            for (name, values) in [(axis.name.as_str(), own)]
                .into_iter()
                .chain(columns(axis, &defaults)?)
            {
                if (variables.insert(name.to_owned(), Variable { stride, values })).is_some() {
                    let message = format!("`{name}` is set twice; only one axis may set it");
                    return Err(axis.place.error(message));
                }
            }
        }
        for (name, value) in defaults {
            variables.entry(name.into()).or_insert_with(|| Variable {
                stride: combinations,
                values: vec![value.clone()],
            });
        }
        Ok(Self {
            names: head.axes.iter().map(|axis| axis.name.clone()).collect(),
            variables,
            combinations,
        })
    }

    pub(super) fn combinations(&self) -> usize {
        self.combinations
    }

    pub(super) fn names(&self) -> &[String] {
        &self.names
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }

    /// How many combinations in a row give a variable the same value.
    pub(super) fn stride(&self, variable: &str) -> Option<usize> {
        self.variables.get(variable).map(|it| it.stride)
    }

    pub(super) fn value(&self, variable: &str, combination: usize) -> Option<&Value> {
        let Variable { stride, values } = self.variables.get(variable)?;
        Some(&values[combination / stride % values.len()])
    }

    pub(super) fn describe(&self, combination: usize) -> String {
        let pairs = (self.names.iter())
            .filter_map(|name| Some(format!("{name} = {}", self.value(name, combination)?)));
        pairs.collect::<Vec<_>>().join(", ")
    }

    /// What a template sees.
    pub(super) fn context(self: &Arc<Self>, combination: usize, detail: Detail) -> Value {
        Value::from_object(Context {
            axes: self.clone(),
            combination,
            detail,
        })
    }
}

/// Each variable that the rows of an axis set, with its value in each row.
fn columns<'a>(
    axis: &'a Axis,
    defaults: &HashMap<&str, &Value>,
) -> Result<Vec<(&'a str, Vec<Value>)>, TableError> {
    let mut columns = BTreeMap::<&str, Vec<(usize, &Value)>>::new();
    for (index, row) in axis.rows.iter().enumerate() {
        for (name, value) in &row.columns {
            columns.entry(name).or_default().push((index, value));
        }
    }
    if columns.len().saturating_mul(axis.rows.len()) > limits::COMBINATIONS {
        let (name, limit) = (&axis.name, limits::COMBINATIONS);
        let message = format!("the axis `{name}` is past the limit of {limit} rows by variables");
        return Err(axis.place.error(message));
    }
    let fill = |(name, given): (&'a str, Vec<(usize, &Value)>)| {
        let first = &axis.rows[given[0].0];
        let mut given = given.into_iter().peekable();
        let values = axis.rows.iter().enumerate().map(|(index, row)| {
            let own = given.next_if(|&(at, _)| at == index).map(|(_, own)| own);
            own.or(defaults.get(name).copied()).cloned().ok_or_else(|| {
                row.place.error(format!(
                    "the row `{}` does not fill `{name}`, as the row on line {} does; give it \
                     here, or give a default under `[values]`",
                    row.value, first.place.line
                ))
            })
        });
        Ok((name, values.collect::<Result<_, _>>()?))
    };
    columns.into_iter().map(fill).collect()
}

#[derive(Debug)]
struct Context {
    axes: Arc<Axes>,
    combination: usize,
    detail: Detail,
}

impl Object for Context {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        (self.detail.variable(key)).or_else(|| self.axes.value(key, self.combination).cloned())
    }
}
