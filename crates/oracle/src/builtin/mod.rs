//! Calls of the languages' builtins: arguments, and the results that the specifications allow.
//!
//! An operation is named for what it computes, since each language spells it differently. A call
//! whose result the language leaves undefined is never made.

mod arguments;
mod elementary;
mod float;
mod geometry;
mod integer;
mod lanes;
mod logic;
mod pack;
#[cfg(test)]
mod tests;
mod types;

use arguments::{Chooser, Domain};
pub use types::{Expected, Form, Number, Type};

use crate::accuracy::{Arithmetic, Language};

/// How many invocations work together in an operation across a subgroup: the size of a quad, and
/// of the smallest subgroup.
pub const LANES: usize = 4;
/// How many sets of arguments are tried for one in which every component of the result varies.
const ATTEMPTS: u64 = 24;

/// Which of an operation's overloads is called, and how.
#[derive(Clone, Copy, Debug)]
pub struct Overload {
    pub language: Language,
    /// The type that the specification calls `T` or `gentype`.
    pub form: Form,
    pub arguments: Arguments,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arguments {
    /// Constant expressions, which all invocations share.
    Literal,
    /// Each invocation reads its own.
    Loaded,
}

#[derive(Debug)]
pub struct Calls {
    pub parameters: Vec<Parameter>,
    pub result: Form,
    /// The components of each argument of each call.
    pub arguments: Vec<Vec<Vec<Number>>>,
    /// The components of each result. With literal arguments, an operation across a subgroup has
    /// [`LANES`] results for each call.
    pub expected: Vec<Vec<Expected>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub form: Form,
    /// It must be a literal, and is the same in every call.
    pub is_constant: bool,
    domain: Domain,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallsError {
    #[error("there is no such operation for this type")]
    Unknown,
    #[error("no arguments were found for which the language defines the result")]
    Undefined,
    #[error("one result would pass for all of the arguments, so the test could not fail")]
    Constant,
    #[error("an operation across a subgroup needs a multiple of {LANES} calls")]
    PartOfAGroup,
}

struct Operation {
    parameters: Vec<Parameter>,
    result: Form,
    rule: Rule,
}

/// The components of each argument.
type Call = [Vec<Number>];
type ComponentRule = dyn Fn(&[Number]) -> Option<Expected>;
type CallRule = dyn Fn(&Call) -> Option<Vec<Expected>>;
type LaneRule = dyn Fn(&[&Call], usize) -> Option<Vec<Expected>>;

/// `None` is a result that the language leaves undefined.
enum Rule {
    /// One component, from that of each vector and from each scalar.
    Each(Box<ComponentRule>),
    Whole(Box<CallRule>),
    /// One lane's result, from the calls of all.
    Lanes(Box<LaneRule>),
}

/// `count` calls of an operation, the same on every machine. No one result satisfies them all.
pub fn calls(name: &str, overload: Overload, count: usize) -> Result<Calls, CallsError> {
    let operation = define(name, overload).ok_or(CallsError::Unknown)?;
    let mut best = Err(CallsError::Constant);
    for attempt in 0..ATTEMPTS {
        let mut chooser = Chooser::new(name, overload, &operation.parameters, attempt);
        let calls = operation.calls(&mut chooser, overload.arguments, count)?;
        let varies = |component| calls.varies(component);
        let components = 0..operation.result.components();
        // With literals, some operations across a subgroup have only one answer.
        let may_be_constant = overload.arguments == Arguments::Literal;
        if components.clone().all(varies) {
            return Ok(calls);
        } else if components.into_iter().any(varies) || may_be_constant && best.is_err() {
            best = Ok(calls);
        }
    }
    best
}

fn define(name: &str, overload: Overload) -> Option<Operation> {
    let families = [
        float::define,
        elementary::define,
        geometry::define,
        integer::define,
        logic::define,
        pack::define,
        lanes::define,
    ];
    families.iter().find_map(|define| define(name, overload))
}

impl Calls {
    /// Whether no value of a component is right for every call.
    fn varies(&self, component: usize) -> bool {
        let results = || self.expected.iter().map(|result| result[component]);
        results().any(|one| results().any(|other| one.is_below(other)))
    }
}

impl Overload {
    fn arithmetic(self) -> Option<Arithmetic> {
        match self.form.scalar {
            Type::Float(format) => Some(Arithmetic::new(self.language, format)),
            _ => None,
        }
    }
}

impl Operation {
    fn each(
        parameters: impl Into<Vec<Parameter>>,
        result: Form,
        rule: impl Fn(&[Number]) -> Option<Expected> + 'static,
    ) -> Self {
        Self {
            parameters: parameters.into(),
            result,
            rule: Rule::Each(Box::new(rule)),
        }
    }

    fn whole(
        parameters: impl Into<Vec<Parameter>>,
        result: Form,
        rule: impl Fn(&Call) -> Option<Vec<Expected>> + 'static,
    ) -> Self {
        Self {
            parameters: parameters.into(),
            result,
            rule: Rule::Whole(Box::new(rule)),
        }
    }

    fn calls(
        &self,
        chooser: &mut Chooser,
        source: Arguments,
        count: usize,
    ) -> Result<Calls, CallsError> {
        let together = match (&self.rule, source) {
            (Rule::Lanes(_), Arguments::Loaded) => LANES,
            _ => 1,
        };
        if !count.is_multiple_of(together) {
            return Err(CallsError::PartOfAGroup);
        }
        let (mut arguments, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..count / together {
            let found = (0..arguments::TRIES).find_map(|_| {
                let mut calls = chooser.calls(together);
                let results = self.results(&mut calls, chooser)?;
                Some((calls, results))
            });
            let (calls, results) = found.ok_or(CallsError::Undefined)?;
            arguments.extend(calls);
            expected.extend(results);
        }
        Ok(Calls {
            parameters: self.parameters.clone(),
            result: self.result,
            arguments,
            expected,
        })
    }

    /// It may choose a component again, where the first choice has no defined result.
    fn results(
        &self,
        calls: &mut [Vec<Vec<Number>>],
        chooser: &mut Chooser,
    ) -> Option<Vec<Vec<Expected>>> {
        match &self.rule {
            Rule::Whole(rule) => Some(vec![rule(&calls[0])?]),
            Rule::Lanes(rule) => {
                let lanes = calls.iter().map(Vec::as_slice).cycle().take(LANES);
                let lanes: Vec<_> = lanes.collect();
                (0..LANES).map(|lane| rule(&lanes, lane)).collect()
            }
            Rule::Each(rule) => {
                let call = &mut calls[0];
                let mut component = |index: usize| {
                    (0..arguments::COMPONENT_TRIES).find_map(|_| {
                        let scalars = call.iter().map(|it| it[index.min(it.len() - 1)]);
                        let result = rule(&scalars.collect::<Vec<_>>());
                        if result.is_none() {
                            chooser.replace(call, index);
                        }
                        result
                    })
                };
                let result = (0..self.result.components()).map(&mut component);
                Some(vec![result.collect::<Option<_>>()?])
            }
        }
    }
}
