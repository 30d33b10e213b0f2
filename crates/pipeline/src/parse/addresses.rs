//! `{ AddressOf: NAME }` in the data of a buffer or of push constants.

use super::Parser;
use super::buffers::lists;
use super::contents::{Addresses, addresses_in, lay_out};
use crate::address::Address;
use crate::job::{Arguments, ResourceId};
use crate::yaml::{Node, Result};

impl<'a> Parser<'a> {
    /// An address may be of a later buffer, so this follows them all.
    pub(super) fn fill_in_addresses(&mut self) -> Result<()> {
        for index in 0..self.buffers.len() {
            let (fields, ids) = (
                self.buffers[index].fields,
                self.buffers[index].resources.clone(),
            );
            let Some(contents) = fields.get("Data").or(fields.get("Fields")) else {
                continue;
            };
            for (id, list) in ids.iter().zip(lists(contents, ids.len())?) {
                let wanted = match fields.get("Data") {
                    Some(_) => addresses_in(list, 0)?,
                    None => lay_out(list, &mut Vec::new(), usize::MAX, "bytes")?,
                };
                if !wanted.is_empty() {
                    let mut bytes = std::mem::take(&mut self.builder.resource_mut(*id).bytes);
                    let sizes = |it| {
                        if it == *id {
                            bytes.len()
                        } else {
                            self.builder.resource(it).bytes.len()
                        }
                    };
                    let addresses = self.resolve(wanted, sizes)?;
                    let places = self.write_addresses(addresses, &mut bytes);
                    let resource = self.builder.resource_mut(*id);
                    (resource.bytes, resource.addresses) = (bytes, places);
                }
            }
        }
        Ok(())
    }

    /// Gives a step its push constants, and each buffer whose address it may have been told.
    pub(super) fn push(
        &mut self,
        blocks: Option<&'a Node<'a>>,
        arguments: &mut Arguments,
    ) -> Result<()> {
        if let Some(blocks) = blocks {
            let (mut bytes, wanted) = super::shaders::push_constants(blocks)?;
            let addresses = self.resolve(wanted, |it| self.builder.resource(it).bytes.len())?;
            arguments.pushed_addresses = self.write_addresses(addresses, &mut bytes);
            arguments.push_constants = bytes;
        }
        arguments.addressed = self.addressed.iter().copied().collect();
        Ok(())
    }

    fn resolve(
        &self,
        wanted: Addresses<'a>,
        size_of: impl Fn(ResourceId) -> usize,
    ) -> Result<Vec<(usize, Address)>> {
        let address = |(place, node): (usize, &'a Node<'a>)| {
            let fields = node.fields(&["AddressOf", "Offset"])?;
            let name = fields.require("AddressOf")?;
            let offset = fields.optional("Offset", Node::count)?.unwrap_or(0);
            match self.buffers[self.find_buffer(name)?].resources[..] {
                [resource] if self.builder.resource(resource).image.is_some() => {
                    Err(name.fault("an image has no address"))
                }
                [resource] if resource.0 >= Address::RESOURCES => Err(name.fault(format!(
                    "only the first {} buffers have an address",
                    Address::RESOURCES
                ))),
                [resource] if offset as usize > size_of(resource) => {
                    Err(node.fault("this Offset is past the end of the buffer"))
                }
                [resource] => Ok((place, Address { resource, offset })),
                _ => Err(name.fault("an array of buffers has no one address")),
            }
        };
        wanted.into_iter().map(address).collect()
    }

    /// Returns where they are.
    fn write_addresses(
        &mut self,
        addresses: Vec<(usize, Address)>,
        bytes: &mut [u8],
    ) -> Vec<usize> {
        for (place, address) in &addresses {
            bytes[*place..][..Address::SIZE].copy_from_slice(&address.stand_in().to_le_bytes());
            self.addressed.insert(address.resource);
        }
        addresses.into_iter().map(|(place, _)| place).collect()
    }
}
