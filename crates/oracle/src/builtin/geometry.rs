//! Operations on whole vectors and matrices of floats.

use super::arguments::Domain::{Moderate, Positive, Small, Unit};
use super::{Expected, Form, Operation, Overload, Parameter, Type};
use crate::accuracy::{Arithmetic, Language};
use crate::interval::Interval;
use numerics::float::{DOUBLE, HALF, SINGLE};

/// One component of the result, from the components of each argument.
trait Formula: Fn(Arithmetic, &[Vec<Interval>], usize) -> Interval + 'static {}
impl<F: Fn(Arithmetic, &[Vec<Interval>], usize) -> Interval + 'static> Formula for F {}

pub(super) fn define(name: &str, overload: Overload) -> Option<Operation> {
    let m = overload.arithmetic()?;
    match (overload.form.vectors, m.language) {
        (1, Language::OpenCl) => opencl(name, overload.form, m),
        (1, _) => vector(name, overload.form, m),
        _ => matrix(name, overload.form, m),
    }
}

fn stated(m: Arithmetic, parameters: &[Parameter], result: Form, rule: impl Formula) -> Operation {
    Operation::whole(parameters, result, move |call| {
        let arguments: Vec<Vec<_>> = (call.iter())
            .map(|argument| argument.iter().map(|it| it.interval()).collect())
            .collect();
        (0..result.components())
            .map(|index| Expected::float(rule(m, &arguments, index)))
            .collect()
    })
}

fn inherited(
    m: Arithmetic,
    parameters: &[Parameter],
    result: Form,
    rule: impl Formula,
) -> Operation {
    stated(m, parameters, result, move |m, arguments, index| {
        m.inherited(|m| rule(m, arguments, index))
    })
}

fn length(m: Arithmetic, x: &[Interval]) -> Interval {
    m.sqrt(m.dot(x, x))
}

fn distance(m: Arithmetic, x: &[Vec<Interval>]) -> Interval {
    let difference = x[0].iter().zip(&x[1]).map(|(&a, &b)| m.sub(a, b));
    length(m, &difference.collect::<Vec<_>>())
}

fn cross(m: Arithmetic, x: &[Vec<Interval>], index: usize) -> Interval {
    let (j, k) = ((index + 1) % 3, (index + 2) % 3);
    match index {
        // OpenCL's has a fourth component.
        3 => 0.0.into(),
        _ => m.sub(m.mul(x[0][j], x[1][k]), m.mul(x[0][k], x[1][j])),
    }
}

fn vector(name: &str, form: Form, m: Arithmetic) -> Option<Operation> {
    let (scalar, any, unit) = (form.scalar.scalar(), form.over(Moderate), form.over(Unit));
    Some(match name {
        "dot" => inherited(m, &[any; 2], scalar, |m, x, _| m.dot(&x[0], &x[1])),
        "length" => inherited(m, &[any], scalar, |m, x, _| length(m, &x[0])),
        "distance" => inherited(m, &[any; 2], scalar, |m, x, _| distance(m, x)),
        "cross" if form.width == 3 => inherited(m, &[any; 2], form, cross),
        "normalize" => inherited(m, &[any], form, |m, x, i| {
            let x = &x[0];
            (m.div(x[i], length(m, x))).hull(m.mul(x[i], m.inverse_sqrt(m.dot(x, x))))
        }),
        "face_forward" => stated(m, &[any; 3], form, |m, x, i| {
            let facing = m.dot(&x[1], &x[2]);
            let result = if facing.max < 0.0 { x[0][i] } else { -x[0][i] };
            result.provided(facing.max < 0.0 || facing.min >= 0.0)
        }),
        "reflect" => inherited(m, &[any, unit], form, |m, x, i| {
            let twice = m.mul(2.0.into(), m.dot(&x[0], &x[1]));
            m.sub(x[0][i], m.mul(twice, x[1][i]))
        }),
        "refract" => inherited(m, &[unit, unit, scalar.over(Small)], form, refract),
        "dst" if form.width == 4 => inherited(m, &[any; 2], form, |m, x, i| {
            [1.0.into(), m.mul(x[0][1], x[1][1]), x[0][2], x[1][3]][i]
        }),
        "lit" if form.width == 1 => {
            let parameters = [unit, unit, form.over(Positive)];
            inherited(m, &parameters, form.scalar.vector(4), |m, x, i| {
                let (diffuse, specular) = (x[0][0].min, x[1][0].min);
                match i {
                    1 => diffuse.max(0.0).into(),
                    2 if diffuse < 0.0 || specular < 0.0 => 0.0.into(),
                    2 => {
                        // HLSL does not say how the power is taken, and clang takes it to base e.
                        let (base, exponent) = (x[1][0], x[2][0]);
                        let natural = m.exp(m.mul(exponent, m.log(base)));
                        // Whether a surface that is edge-on shines is not settled.
                        m.pow(base, exponent).hull(natural).provided(diffuse > 0.0)
                    }
                    _ => 1.0.into(),
                }
            })
        }
        "dot2_add" if m.format == HALF => {
            let (pair, single) = (form.scalar.vector(2).over(Moderate), Type::F32.scalar());
            // The products may be rounded to halves, or not.
            stated(
                m,
                &[pair, pair, single.over(Moderate)],
                single,
                |m, x, _| m.sum([m.mul(x[0][0], x[1][0]), m.mul(x[0][1], x[1][1]), x[2][0]]),
            )
        }
        _ => return None,
    })
}

fn refract(m: Arithmetic, x: &[Vec<Interval>], index: usize) -> Interval {
    let (one, eta, cosine) = (Interval::from(1.0), x[2][0], m.dot(&x[1], &x[0]));
    let sine_squared = m.sub(one, m.mul(cosine, cosine));
    let k = m.sub(one, m.product([eta, eta, sine_squared]));
    if k.max < 0.0 {
        return 0.0.into();
    }
    let along_normal = m.add(m.mul(eta, cosine), m.sqrt(k));
    m.sub(m.mul(eta, x[0][index]), m.mul(along_normal, x[1][index]))
}

fn opencl(name: &str, form: Form, m: Arithmetic) -> Option<Operation> {
    let (scalar, any, n) = (form.scalar.scalar(), form.over(Moderate), form.width as f64);
    let ulps = |half, single, double| match m.format {
        HALF => half,
        DOUBLE => double,
        _ => single,
    };
    let error = |m: Arithmetic, x: &[Vec<Interval>], operations: f64| {
        let largest = (x.iter().flatten()).fold(0.0, |most, it| it.magnitude().max(most));
        // The specification gives a double the tolerance of a single.
        largest * largest * operations * m.by_format(HALF, SINGLE).epsilon()
    };
    Some(match name {
        "dot" => stated(m, &[any; 2], scalar, move |m, x, _| {
            m.within(error(m, x, 2.0 * n - 1.0), m.ideal().dot(&x[0], &x[1]))
        }),
        "cross" if form.width >= 3 => stated(m, &[any; 2], form, move |m, x, i| {
            m.within(error(m, x, 3.0), cross(m.ideal(), x, i))
        }),
        "length" => {
            let ulps = ulps(0.25 + 0.5 * n, 2.75 + 0.5 * n, 5.5 + n);
            stated(m, &[any], scalar, move |m, x, _| {
                m.within_ulps(ulps, length(m.ideal(), &x[0]))
            })
        }
        "distance" => {
            let ulps = ulps(0.0, 2.5, 5.5) + 2.0 * n;
            stated(m, &[any; 2], scalar, move |m, x, _| {
                m.within_ulps(ulps, distance(m.ideal(), x))
            })
        }
        "normalize" => {
            let ulps = ulps(1.0, 2.0, 4.5) + n;
            stated(m, &[any], form, move |m, x, i| {
                m.within_ulps(ulps, x[0][i] / length(m.ideal(), &x[0]))
            })
        }
        _ => return None,
    })
}

/// The terms are those of a matrix that is indexed by column, as in WGSL and GLSL.
fn matrix(name: &str, form: Form, m: Arithmetic) -> Option<Operation> {
    let (rows, columns, any) = (form.width, form.vectors, form.over(Moderate));
    let (column, row) = (form.scalar.vector(rows), form.scalar.vector(columns));
    let transposed = Form {
        vectors: rows,
        ..row
    };
    let row_of = move |matrix: &[Interval], index: usize| -> Vec<_> {
        matrix.iter().copied().skip(index).step_by(rows).collect()
    };
    Some(match name {
        "transpose" => stated(m, &[any], transposed, move |_, x, i| {
            x[0][i % columns * rows + i / columns]
        }),
        // No language bounds its error. This is that of a sum of products, on arguments for which
        // those are exact.
        "determinant" if rows == columns => stated(
            m,
            &[form.over(Small)],
            form.scalar.scalar(),
            move |m, x, _| {
                m.sum(
                    signed_products(&x[0], rows, 0, 0)
                        .into_iter()
                        .map(|it| m.round(it)),
                )
            },
        ),
        "component_product" => stated(m, &[any; 2], form, |m, x, i| m.mul(x[0][i], x[1][i])),
        "outer_product" => {
            let parameters = [column.over(Moderate), row.over(Moderate)];
            stated(m, &parameters, form, move |m, x, i| {
                m.mul(x[0][i % rows], x[1][i / rows])
            })
        }
        "matrix_times_vector" => {
            inherited(m, &[any, row.over(Moderate)], column, move |m, x, i| {
                m.dot(&row_of(&x[0], i), &x[1])
            })
        }
        "vector_times_matrix" => {
            inherited(m, &[column.over(Moderate), any], row, move |m, x, i| {
                m.dot(&x[0], &x[1][i * rows..][..rows])
            })
        }
        "matrix_times_matrix" => {
            let square = Form {
                vectors: rows,
                ..column
            };
            inherited(
                m,
                &[any, transposed.over(Moderate)],
                square,
                move |m, x, i| {
                    m.dot(
                        &row_of(&x[0], i % rows),
                        &x[1][i / rows * columns..][..columns],
                    )
                },
            )
        }
        _ => return None,
    })
}

/// The terms of Leibniz's formula, for the columns from `column` and the rows not in `taken`.
fn signed_products(matrix: &[Interval], size: usize, column: usize, taken: u32) -> Vec<Interval> {
    if column == size {
        return vec![1.0.into()];
    }
    let free = (0..size).filter(|row| taken >> row & 1 == 0);
    let terms = free.enumerate().flat_map(|(place, row)| {
        let entry = matrix[column * size + row];
        let entry = if place % 2 == 0 { entry } else { -entry };
        let minors = signed_products(matrix, size, column + 1, taken | 1 << row);
        minors.into_iter().map(move |minor| entry * minor)
    });
    terms.collect()
}
