//! Structs and plain enums to and from JSON, with fields in camel case.
//!
//! These stand in for serde's derives, which made the wasm a tenth larger: reading notes its first
//! fault and goes on, so a field costs one call and no early return.

use super::{Json, Value, copy, put, write, write_count, write_text};
use std::cell::Cell;
use std::rc::Rc;

pub trait Typed: Sized {
    /// Gives a stand-in, after noting the fault, if `json` has another shape.
    fn read(json: &Json, reading: &mut Reading) -> Self;
}

pub trait Writable {
    fn write_to(&self, out: &mut Vec<u8>);
}

pub struct Reading {
    /// A missing field is a fault, rather than its type's default.
    is_strict: bool,
    field: &'static str,
    fault: Option<&'static str>,
}

impl Reading {
    #[inline(never)]
    pub fn expect(&mut self, json: &Json, fits: bool) {
        if !fits && (self.is_strict || !json.is_null()) {
            self.fault.get_or_insert(self.field);
        }
    }

    #[inline(never)]
    pub fn field<T: Typed>(&mut self, object: &Json, key: &'static str) -> T {
        self.field = key;
        T::read(object.get(key), self)
    }

    /// The place of the string `json` among `names`.
    #[inline(never)]
    pub fn choice(&mut self, json: &Json, names: &[&str]) -> usize {
        let found = names.iter().position(|name| json.as_str() == Some(name));
        self.expect(json, found.is_some());
        found.unwrap_or(0)
    }

    pub fn new(is_strict: bool) -> Self {
        Self { is_strict, field: "data", fault: None }
    }

    /// Names the first field that did not fit.
    pub fn finish(&self) -> Result<(), String> {
        self.fault.map_or(Ok(()), |field| Err(crate::text!("`", field, "` is missing or has the wrong type")))
    }
}

impl Json<'_> {
    /// Missing fields take their defaults.
    pub fn decode<T: Typed>(&self) -> Result<T, String> {
        let mut reading = Reading::new(false);
        let value = T::read(self, &mut reading);
        reading.finish().map(|()| value)
    }

    /// For what our own host sends: fields that are missing or do not fit take their defaults.
    pub fn decode_or_default<T: Typed>(&self) -> T {
        T::read(self, &mut Reading::new(false))
    }
}

macro_rules! leaves {
    ($($leaf:ty => |$json:ident| $read:expr, |$out:ident, $value:ident| $write:expr;)*) => {$(
        impl Typed for $leaf {
            fn read($json: &Json, reading: &mut Reading) -> Self {
                let value: Option<Self> = $read;
                reading.expect($json, value.is_some());
                value.unwrap_or_default()
            }
        }

        impl Writable for $leaf {
            fn write_to(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $write;
            }
        }
    )*};
}

leaves! {
    () => |json| json.is_null().then_some(()), |out, _unit| put(out, b"null");
    bool => |json| json.as_bool(), |out, flag| put(out, if *flag { b"true" } else { b"false" });
    u64 => |json| json.as_u64(), |out, number| write_count(out, (*number).min(i64::MAX as u64));
    u16 => |json| json.as_u64().and_then(|number| number.try_into().ok()), |out, number| write_count(out, u64::from(*number));
    u32 => |json| json.as_u64().and_then(|number| number.try_into().ok()), |out, number| write_count(out, u64::from(*number));
    usize => |json| json.as_u64().and_then(|number| number.try_into().ok()), |out, number| write_count(out, *number as u64);
    f64 => |json| json.as_f64(), |out, number| write(out, &Json::Float(*number));
    String => |json| json.as_str().map(copy), |out, text| write_text(out, text);
    Rc<str> => |json| json.as_str().map(Rc::from), |out, text| write_text(out, text);
    Value => |json| Some(json.owned()), |out, value| write(out, value);
}

impl<T: Typed> Typed for Option<T> {
    fn read(json: &Json, reading: &mut Reading) -> Self {
        (!json.is_null()).then(|| T::read(json, reading))
    }
}

impl<T: Writable> Writable for Option<T> {
    fn write_to(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write_to(out),
            None => ().write_to(out),
        }
    }
}

/// A member that is worked out on first use.
impl<T> Typed for Cell<Option<T>> {
    fn read(_: &Json, _: &mut Reading) -> Self {
        Cell::new(None)
    }
}

impl<T: Typed> Typed for Rc<T> {
    fn read(json: &Json, reading: &mut Reading) -> Self {
        Rc::new(T::read(json, reading))
    }
}

impl<T: Typed> Typed for Vec<T> {
    fn read(json: &Json, reading: &mut Reading) -> Self {
        reading.expect(json, matches!(json, Json::List(_)));
        json.list().iter().map(|item| T::read(item, reading)).collect()
    }
}

impl<T: Writable> Writable for Vec<T> {
    fn write_to(&self, out: &mut Vec<u8>) {
        let start = out.len();
        for item in self {
            write_after(out, ",", item);
        }
        close_at(out, start, b'[');
    }
}

/// Writes a value after its comma, and for a member its quoted key and colon.
#[inline(always)]
pub fn write_after(out: &mut Vec<u8>, lead: &str, value: &(impl Writable + ?Sized)) {
    put(out, lead.as_bytes());
    value.write_to(out);
}

/// Makes a list or an object of what has been written from `start` on. The first comma gives way to the `bracket`.
#[inline(never)]
pub fn close_at(out: &mut Vec<u8>, start: usize, bracket: u8) {
    match out.get_mut(start) {
        Some(comma) => *comma = bracket,
        None => out.push(bracket),
    }
    out.push(if bracket == b'[' { b']' } else { b'}' });
}

/// `snake` in camel case, and how many of the bytes that takes.
pub const fn camel_case<const N: usize>(snake: &str) -> ([u8; N], usize) {
    let (snake, mut camel, mut from, mut to) = (snake.as_bytes(), [0; N], 0, 0);
    while from < N {
        let follows_underscore = from > 0 && snake[from - 1] == b'_';
        if snake[from] != b'_' {
            camel[to] = if follows_underscore { snake[from].to_ascii_uppercase() } else { snake[from] };
            to += 1;
        }
        from += 1;
    }
    (camel, to)
}

#[macro_export]
#[doc(hidden)]
macro_rules! camel {
    ($snake:expr) => {{
        const SNAKE: &str = $snake;
        const BYTES: [u8; SNAKE.len()] = $crate::camel_case::<{ SNAKE.len() }>(SNAKE).0;
        const LENGTH: usize = $crate::camel_case::<{ SNAKE.len() }>(SNAKE).1;
        const CAMEL: &str = match std::str::from_utf8(BYTES.split_at(LENGTH).0) {
            Ok(camel) => camel,
            Err(_) => SNAKE,
        };
        CAMEL
    }};
}

/// What is written before a member's value: a comma, the quoted key and a colon.
#[macro_export]
#[doc(hidden)]
macro_rules! lead {
    ($field:ident) => {
        $crate::camel!(concat!(",\"", stringify!($field), "\":"))
    };
}

/// A member's key. That of a stored one is cut from its lead, so that the download has it once.
#[macro_export]
#[doc(hidden)]
macro_rules! key {
    (read, $field:ident) => {
        $crate::camel!(stringify!($field))
    };
    (stored, $field:ident) => {
        const { $crate::lead!($field).split_at($crate::lead!($field).len() - 2).0.split_at(2).1 }
    };
}

/// Declares structs that can be read from JSON. With `stored:` first, they can be written too.
#[macro_export]
macro_rules! typed {
    (@$use:ident $($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$doc:meta])* $field_vis:vis $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$meta])* $vis struct $name { $($(#[$doc])* $field_vis $field: $type,)* }

        impl $crate::Typed for $name {
            fn read(json: &$crate::Json, reading: &mut $crate::Reading) -> Self {
                reading.expect(json, matches!(json, $crate::Json::Map(_)));
                Self { $($field: reading.field(json, $crate::key!($use, $field)),)* }
            }
        }
    )*};
    (stored: $($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$doc:meta])* $field_vis:vis $field:ident: $type:ty,)*
    })*) => {$(
        $crate::typed! { @stored $(#[$meta])* $vis struct $name { $($(#[$doc])* $field_vis $field: $type,)* } }

        impl $crate::Writable for $name {
            fn write_to(&self, out: &mut Vec<u8>) {
                let start = out.len();
                $($crate::write_after(out, $crate::lead!($field), &self.$field);)*
                $crate::close_at(out, start, b'{');
            }
        }
    )*};
    ($($structs:tt)*) => { $crate::typed! { @read $($structs)* } };
}

/// Declares enums without data, each variant with its name in JSON.
#[macro_export]
macro_rules! named {
    ($($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $vis enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            const NAMES: &[&str] = &[$($text),*];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl $crate::Typed for $name {
            fn read(json: &$crate::Json, reading: &mut $crate::Reading) -> Self {
                [$(Self::$variant),*][reading.choice(json, Self::NAMES)]
            }
        }

        impl $crate::Writable for $name {
            fn write_to(&self, out: &mut Vec<u8>) {
                $crate::write_text(out, self.name());
            }
        }
    )*};
}
