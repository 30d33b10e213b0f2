//! Prints declarations, functions and statements.

use std::fmt::{Display, Write};

use super::exprs::as_word;
use super::{Dialect, Global, Language, Module, is_comparison, opencl, symbol};
use crate::tree::{
    Argument, Block, Case, Expr, Function, Kind, Launch, LoopForm, Op, Role, Space, Stmt, Type, Var,
};

/// A method that gives `None` has met something that the language lacks.
pub(super) struct Printer<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) language: Language,
    pub(super) dialect: &'static dyn Dialect,
    /// The parameters that every function has before its own, each with its argument.
    context: Vec<(String, String)>,
    text: String,
    depth: usize,
    temporaries: usize,
}

impl<'a> Printer<'a> {
    pub(super) fn new(module: &'a Module<'a>, language: Language) -> Self {
        Self {
            module,
            language,
            dialect: language.dialect(),
            context: Vec::new(),
            text: String::new(),
            depth: 0,
            temporaries: 0,
        }
    }

    pub(super) fn source(mut self) -> Option<String> {
        let (module, dialect, globals) = (self.module, self.dialect, self.globals()?);
        self.text = dialect.preamble(module);
        self.text.extend(
            module
                .aggregates
                .iter()
                .map(|it| dialect.definition(it, module)),
        );
        self.text
            .extend(globals.iter().map(|it| dialect.global(it, module)));
        if module.has_id {
            self.context
                .push((self.parameter(Space::Fixed, &Type::U32, "id"), "id".into()));
        }
        if self.language == Language::OpenCl {
            let pointers = globals
                .iter()
                .filter_map(|it| Some((opencl::pointer(it)?, it.name.clone())));
            self.context.extend(pointers);
        }
        let (entry, others) = module.program.functions.split_last()?;
        others.iter().try_for_each(|it| self.function(it))?;
        self.text += &dialect.entry(module, &globals);
        self.depth = 1;
        module
            .globals
            .iter()
            .try_for_each(|&it| self.start_group_counter(it))?;
        entry.body.iter().try_for_each(|it| self.stmt(it))?;
        match (module.program.launch, self.language) {
            (Launch::Fragment, Language::Glsl) => self.line("target = id;"),
            (Launch::Fragment, _) => self.line("return id;"),
            _ => {}
        }
        Some(self.text + "}\n")
    }

    /// In the order of the pipeline's buffers.
    fn globals(&mut self) -> Option<Vec<Global>> {
        let (module, program, mut all) = (self.module, self.module.program, Vec::<Global>::new());
        let mut add = |name, ty, space, initial| {
            let binding = all.iter().filter(|it| it.space.is_buffer()).count();
            all.push(Global {
                name,
                ty,
                space,
                binding,
                initial,
            });
        };
        if program.slots > 0 {
            add("r".into(), Type::U32, Space::Storage, None);
        }
        if !module.words.is_empty() {
            add("a".into(), Type::U32, Space::Input, None);
        }
        for &var in &module.globals {
            let (mut ty, space, mut initial) = (program[var].ty.clone(), program[var].space, None);
            match space {
                Space::Workgroup => ty = Type::Array(ty.into(), program.launch.group_size()),
                Space::Private | Space::Constant => initial = Some(self.initial(var)?),
                _ => {}
            }
            add(module.name(var), ty, space, initial);
        }
        Some(all)
    }

    fn initial(&mut self, var: Var) -> Option<String> {
        let variable = &self.module.program[var];
        self.initialiser(&Expr::leaf(
            variable.ty.clone(),
            Kind::Literal(variable.initial.clone()),
        ))
    }

    fn start_group_counter(&mut self, var: Var) -> Option<()> {
        if let Space::GroupCounter(_) = self.module.program[var].space {
            let (counter, value) = (self.variable(var, "id"), self.initial(var)?);
            let store = match self.language {
                Language::Wgsl => format!("atomicStore(&{counter}, {value});"),
                _ => format!("{counter} = {value};"),
            };
            match self.module.program.launch.group_size() {
                1 => self.line(store),
                size => self.line(format_args!("if (id % {size}u == 0u) {{ {store} }}")),
            }
            self.line(self.dialect.barrier());
        }
        Some(())
    }

    fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{:1$}{line}", "", 2 * self.depth);
    }

    /// `head` is followed by a brace, and the caller closes it.
    fn open(&mut self, head: impl Display) {
        self.line(format!("{head} {{").trim_start());
        self.depth += 1;
    }

    fn close(&mut self, tail: &str) {
        self.depth -= 1;
        self.line(format_args!("}}{tail}"));
    }

    fn block(&mut self, block: &Block) -> Option<()> {
        block.iter().try_for_each(|it| self.stmt(it))
    }

    pub(super) fn temporary(&mut self, ty: &Type, value: &str) -> String {
        let name = format!("t{}", self.temporaries);
        self.temporaries += 1;
        self.line(format_args!(
            "{} = {value};",
            self.dialect.local(Space::Local, ty, &name)
        ));
        name
    }

    fn parameter(&self, space: Space, ty: &Type, name: &str) -> String {
        match (self.language, space) {
            (Language::Wgsl, Space::Fixed) => self.dialect.declarator(ty, name),
            (Language::Wgsl, Space::Local) => self.dialect.declarator(ty, &format!("{name}_in")),
            _ => self.dialect.local(space, ty, name),
        }
    }

    fn function(&mut self, function: &Function) -> Option<()> {
        let (module, program) = (self.module, self.module.program);
        let own = (function.parameters.iter())
            .map(|&it| self.parameter(program[it].space, &program[it].ty, &module.name(it)));
        let parameters = Vec::from_iter(self.context.iter().map(|it| it.0.clone()).chain(own));
        self.open(self.dialect.signature(function, &parameters.join(", ")));
        for &parameter in &function.parameters {
            // WGSL's parameters cannot be assigned to.
            if self.language == Language::Wgsl && program[parameter].space == Space::Local {
                self.line(format_args!("var {0} = {0}_in;", module.name(parameter)));
            }
        }
        self.block(&function.body)?;
        if function.result.is_some() {
            self.stmt(&Stmt::Return(function.result.clone()))?;
        }
        self.close("");
        Some(())
    }

    fn declaration(&self, var: Var) -> String {
        let variable = &self.module.program[var];
        self.dialect
            .local(variable.space, &variable.ty, &self.module.name(var))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        let line = match stmt {
            Stmt::Declare(var, value) => {
                format!("{} = {};", self.declaration(*var), self.initialiser(value)?)
            }
            Stmt::Assign(place, value) => return self.assign(place, value),
            Stmt::Emit { slot, value, half } => {
                let index = match (self.module.has_id, self.module.program.slots) {
                    (false, _) => slot.to_string(),
                    (true, 1) => "id".into(),
                    (true, slots) => format!("id * {slots}u + {slot}u"),
                };
                format!(
                    "r[{index}] = {};",
                    self.bare(&as_word(value.clone(), *half))?
                )
            }
            Stmt::If(condition, yes, no) => {
                let condition = self.bare(condition)?;
                self.open(format_args!("if ({condition})"));
                self.block(yes)?;
                if !no.is_empty() {
                    self.depth -= 1;
                    self.open("} else");
                    self.block(no)?;
                }
                self.close("");
                return Some(());
            }
            Stmt::Loop {
                form,
                counter,
                bound,
                body,
            } => return self.repetition(*form, *counter, bound, body),
            Stmt::Switch(selector, cases) => return self.switch(selector, cases),
            Stmt::Break => "break;".into(),
            Stmt::Continue => "continue;".into(),
            Stmt::Return(None) => "return;".into(),
            Stmt::Return(Some(value)) => format!("return {};", self.bare(value)?),
            Stmt::Call {
                function,
                args,
                result,
            } => {
                let own = Option::<Vec<_>>::from_iter(args.iter().map(|it| self.argument(it)))?;
                let args = Vec::from_iter(self.context.iter().map(|it| it.1.clone()).chain(own));
                let start = result.map_or_else(String::new, |it| self.declaration(it) + " = ");
                format!("{start}f{function}({});", args.join(", "))
            }
            Stmt::Atomic(counter, value) => {
                let (Space::Counter(op) | Space::GroupCounter(op)) =
                    self.module.program[*counter].space
                else {
                    return None;
                };
                let (value, name) = (self.bare(value)?, self.variable(*counter, "id"));
                let ty = &self.module.program[*counter].ty;
                match self.module.is_shared_by_groups(*counter) {
                    true => self.dialect.device_atomic(op, ty, &name, &value),
                    false => self.dialect.atomic(op, &name, &value),
                }
            }
            Stmt::Barrier => self.dialect.barrier().into(),
        };
        self.line(line);
        Some(())
    }

    fn argument(&mut self, argument: &Argument) -> Option<String> {
        let has_pointers = matches!(self.language, Language::Wgsl | Language::OpenCl);
        match argument.role {
            Role::Place if has_pointers => Some(format!("&{}", self.expr(&argument.expr)?)),
            _ => self.item(&argument.expr),
        }
    }

    fn assign(&mut self, place: &Expr, value: &Expr) -> Option<()> {
        if let (Language::Wgsl, Kind::Swizzle(lanes)) = (self.language, &place.kind)
            && lanes.len() > 1
        {
            // WGSL stores one lane at a time, and none of those stores may move the place.
            let (vector, value) = (self.expr(&place.args[0])?, self.bare(value)?);
            let value = self.temporary(&place.ty, &value);
            self.line(format_args!("let {value}_to = &{vector};"));
            for (from, to) in lanes.iter().enumerate() {
                self.line(format_args!("(*{value}_to)[{to}] = {value}[{from}];"));
            }
            return Some(());
        }
        let target = self.expr(place)?;
        let line = match self.compound(place, value) {
            Some(symbol) => format!("{target} {symbol}= {};", self.bare(&value.args[1])?),
            None => format!("{target} = {};", self.bare(value)?),
        };
        self.line(line);
        Some(())
    }

    /// The operator, if an assignment can be written as in `x += y`.
    fn compound(&self, place: &Expr, value: &Expr) -> Option<&'static str> {
        let (Kind::Op(op), [left, right]) = (&value.kind, &value.args[..]) else {
            return None;
        };
        let is_plain = match op {
            Op::AndAlso | Op::OrElse | Op::Product => false,
            Op::ShiftLeft | Op::ShiftRight => {
                right.ty == Type::U32 && left.ty.scalar().bits() >= 32
            }
            // OpenCL C would multiply two `ushort`s as signed.
            Op::Multiply => self.language != Language::OpenCl || left.ty.scalar().bits() != 16,
            _ => !is_comparison(*op),
        };
        symbol(*op).filter(|_| is_plain && left.is_same(place))
    }

    fn repetition(
        &mut self,
        form: LoopForm,
        counter: Var,
        bound: &Expr,
        body: &Block,
    ) -> Option<()> {
        let (name, is_wgsl) = (self.module.name(counter), self.language == Language::Wgsl);
        let start = format!(
            "{} = 0u;",
            self.dialect.local(Space::Local, &Type::U32, &name)
        );
        let goes_on = format!("{name} < {}", self.expr(bound)?);
        if !form.is_for() {
            self.line(&start);
        }
        match (form, self.language) {
            (LoopForm::Unrolled, _) if bound.literal().is_none() => {}
            (LoopForm::Unrolled, Language::Hlsl) => self.line("[unroll]"),
            (LoopForm::Unrolled, Language::Glsl) => self.line("[[unroll]]"),
            (LoopForm::Unrolled, Language::OpenCl) => self.line("#pragma unroll"),
            _ => {}
        }
        match form {
            LoopForm::For | LoopForm::Unrolled => {
                self.open(format_args!("for ({start} {goes_on}; {name}++)"))
            }
            LoopForm::While => self.open(format_args!("while ({goes_on})")),
            _ if is_wgsl => self.open("loop"),
            LoopForm::DoWhile => self.open("do"),
            LoopForm::Endless => self.open("for (;;)"),
        }
        if form == LoopForm::Endless {
            self.line(format_args!("if (!({goes_on})) {{ break; }}"));
        }
        if !form.is_for() {
            self.line(format_args!("{name}++;"));
        }
        self.block(body)?;
        match form {
            LoopForm::DoWhile if is_wgsl => {
                self.line(format_args!("continuing {{ break if !({goes_on}); }}"));
                self.close("");
            }
            LoopForm::DoWhile => self.close(&format!(" while ({goes_on});")),
            _ => self.close(""),
        }
        Some(())
    }

    fn switch(&mut self, selector: &Expr, cases: &[Case]) -> Option<()> {
        let suffix = if selector.ty == Type::U32 { "u" } else { "" };
        let (selector, is_wgsl) = (self.bare(selector)?, self.language == Language::Wgsl);
        self.open(format_args!("switch ({selector})"));
        for (at, case) in cases.iter().enumerate() {
            let labels = Vec::from_iter(case.labels.iter().map(|it| format!("{it}{suffix}")));
            match labels.is_empty() {
                true => self.open("default:"),
                false => self.open(format_args!(
                    "case {}:",
                    labels.join(if is_wgsl { ", " } else { ": case " })
                )),
            }
            self.block(&case.body)?;
            if is_wgsl {
                // WGSL does not fall through, so the cases that follow are written again.
                for pair in cases[at..].windows(2).take_while(|it| it[0].falls_through) {
                    self.block(&pair[1].body)?;
                }
            } else if !case.falls_through || at + 1 == cases.len() {
                self.line("break;");
            }
            self.close("");
        }
        self.close("");
        Some(())
    }
}
