//! File names as text. Each byte that is not UTF-8 stands as one of Unicode's last private characters.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

const FIRST: u32 = 0x10_ff00;

fn byte_of(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(FIRST)?).ok()
}

pub(super) fn as_text(name: &OsStr) -> String {
    let stand_in = |byte: &u8| char::from_u32(FIRST + u32::from(*byte));
    let mut text = String::with_capacity(name.len());
    for chunk in name.as_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            match byte_of(c) {
                Some(_) => text.extend(c.to_string().as_bytes().iter().filter_map(stand_in)),
                None => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

pub(super) fn on_disk(text: &str) -> Cow<'_, Path> {
    if text.is_ascii() {
        return Path::new(text).into();
    }
    let bytes = |c: char| byte_of(c).map_or_else(|| c.to_string().into_bytes(), |byte| vec![byte]);
    Cow::Owned(OsString::from_vec(text.chars().flat_map(bytes).collect()).into())
}
