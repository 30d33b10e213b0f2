//! Works out what the program may do to each object, so that the race detector can skip memory
//! that is only read, and watch the rest no more finely than it is accessed.

use crate::ir::{Access, Action, Objects, Program, Texel, Usage};

pub(super) fn record_usage(program: &mut Program) {
    let unused = Usage::default();
    let (read, written) = (
        Usage {
            read: true,
            ..unused
        },
        Usage {
            written: true,
            ..unused
        },
    );
    let (mut anywhere, mut any_image) = (unused, unused);
    for instruction in program.blocks.iter().flat_map(|block| &block.instructions) {
        let ((candidates, usage), elsewhere) = match &instruction.action {
            Action::Load { access, .. } => (of_access(access, read), &mut anywhere),
            Action::Store { access, .. } => (of_access(access, written), &mut anywhere),
            Action::Atomic(atomic) => {
                let usage = Usage {
                    atomic: true,
                    polled: atomic.access.volatile,
                    ..written
                };
                (of_access(&atomic.access, usage), &mut anywhere)
            }
            Action::ReadTexel(texel) => (of_texel(texel, read), &mut any_image),
            Action::WriteTexel(texel) => (of_texel(texel, written), &mut any_image),
            _ => continue,
        };
        match candidates {
            Some(objects) => program.objects[objects.indices()]
                .iter_mut()
                .for_each(|object| object.usage.include(usage)),
            None => elsewhere.include(usage),
        }
    }
    for object in &mut program.objects {
        object.usage.include(anywhere);
        if let Some(texture) = object.texture {
            let granule = 1 << (texture.format.size() | 4).trailing_zeros();
            object.usage.include(Usage {
                granule,
                ..any_image
            });
        }
    }
}

fn of_access(access: &Access, usage: Usage) -> (Option<Objects>, Usage) {
    let granule = access
        .size
        .min(access.alignment)
        .min(1 << (access.displacement | 4).trailing_zeros());
    let coherence = access.coherence;
    (
        access.candidates,
        Usage {
            granule,
            coherence,
            ..usage
        },
    )
}

fn of_texel(texel: &Texel, usage: Usage) -> (Option<Objects>, Usage) {
    let coherence = texel.coherence;
    (texel.candidates, Usage { coherence, ..usage })
}
