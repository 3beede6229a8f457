//! The number types that rows can hold.

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float,
    Signed,
    Unsigned,
    Bool,
    /// Items that are only compared, as text labels are.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dtype {
    pub kind: Kind,
    pub size: usize,
    /// Whether the bytes are in the other order than this machine's.
    pub swapped: bool,
}

impl Dtype {
    pub const FLOAT64: Self = Self { kind: Kind::Float, size: 8, swapped: false };

    pub(crate) fn is_native_float(self, size: usize) -> bool {
        self == Self { size, ..Self::FLOAT64 }
    }

    pub fn is_number(self) -> bool {
        matches!(
            (self.kind, self.size),
            (Kind::Float, 2 | 4 | 8) | (Kind::Signed | Kind::Unsigned, 1 | 2 | 4 | 8) | (Kind::Bool, 1)
        )
    }
}

/// The value that stands for "missing". Integers stay exact beyond 2⁵³.
#[derive(Clone, Copy, Debug)]
pub enum Nodata {
    Integer(i128),
    Float(f64),
}

pub(crate) trait Element: Copy + PartialEq + 'static {
    fn to_f64(self) -> f64;
    /// `None` when no value of this type equals `nodata`.
    fn from_nodata(nodata: Nodata) -> Option<Self>;

    #[inline(always)]
    fn is_finite(self) -> bool {
        true
    }

    /// # Safety
    /// `at` must point to a readable value of this type, at any alignment.
    #[inline(always)]
    unsafe fn read(at: *const u8) -> Self {
        // SAFETY: the caller's promise; every bit pattern is a valid element.
        unsafe { at.cast::<Self>().read_unaligned() }
    }
}

macro_rules! integer_elements {
    ($($type:ty),+) => {$(
        impl Element for $type {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
            fn from_nodata(nodata: Nodata) -> Option<Self> {
                match nodata {
                    Nodata::Integer(value) => value.try_into().ok(),
                    Nodata::Float(value) if value.fract() == 0.0 => (value as i128).try_into().ok(),
                    Nodata::Float(_) => None,
                }
            }
        }
    )+};
}
integer_elements!(i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! float_element {
    ($type:ty, $widen:expr, $narrow:expr) => {
        impl Element for $type {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                $widen(self)
            }
            #[inline(always)]
            fn is_finite(self) -> bool {
                <$type>::is_finite(self)
            }
            fn from_nodata(nodata: Nodata) -> Option<Self> {
                let value = match nodata {
                    Nodata::Integer(value) => value as f64,
                    Nodata::Float(value) => value,
                };
                Some($narrow(value)).filter(|rounded: &Self| rounded.is_finite() == value.is_finite())
            }
        }
    };
}
float_element!(f64, f64::from, f64::from);
float_element!(f32, f64::from, |value| value as f32);
float_element!(f16, widen_half, f16::from_f64);

/// Branch-free, so that loops over it vectorise; `half` checks processor features on every call.
#[inline(always)]
fn widen_half(value: f16) -> f64 {
    let bits = u32::from(value.to_bits());
    let (sign, magnitude) = ((bits & 0x8000) << 16, (bits & 0x7fff) << 13);
    let normal = f32::from_bits(magnitude + ((127 - 15) << 23));
    // Read as normal, a subnormal number is half of its value plus half of the smallest normal one.
    let subnormal = 2.0 * normal - f16::MIN_POSITIVE.to_f32_const();
    let finite = if subnormal < normal { subnormal } else { normal };
    let beyond = if bits & 0x7c00 == 0x7c00 { 0xff << 23 } else { 0 };
    f32::from_bits(finite.to_bits() | beyond | sign).into()
}

/// One byte, true unless it is zero.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Flag(u8);

impl PartialEq for Flag {
    fn eq(&self, other: &Self) -> bool {
        (self.0 == 0) == (other.0 == 0)
    }
}

impl Element for Flag {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.0.min(1).into()
    }
    fn from_nodata(nodata: Nodata) -> Option<Self> {
        u8::from_nodata(nodata).filter(|&value| value <= 1).map(Flag)
    }
}

/// Evaluates `$body` with `$E` naming the element type of a numeric dtype in this machine's byte order.
macro_rules! with_element {
    ($dtype:expr, $E:ident => $body:expr) => {
        with_element!(@match $dtype, $E, $body,
            Float 8 f64, Float 4 f32, Float 2 half::f16, Bool 1 $crate::data::element::Flag,
            Signed 1 i8, Signed 2 i16, Signed 4 i32, Signed 8 i64,
            Unsigned 1 u8, Unsigned 2 u16, Unsigned 4 u32, Unsigned 8 u64)
    };
    (@match $dtype:expr, $E:ident, $body:expr, $($kind:ident $size:literal $type:ty),+) => {
        match ($dtype.kind, $dtype.size, $dtype.swapped) {
            $(($crate::data::element::Kind::$kind, $size, false) => { type $E = $type; $body })+
            _ => unreachable!("rows hold only numbers, and are read in this machine's byte order"),
        }
    };
}
pub(crate) use with_element;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_widens_as_the_library_does() {
        for value in (0..=u16::MAX).map(f16::from_bits) {
            let (ours, theirs) = (widen_half(value), f16::to_f64(value));
            assert!(ours.to_bits() == theirs.to_bits() || (ours.is_nan() && theirs.is_nan()), "{value}");
        }
    }
}
