//! A cell's code as the engine holds it. Asking the engine for UTF-8 would hold the host up for a millisecond a megabyte.

use std::ops::Deref;

pub struct Code(Box<dyn Deref<Target = [u16]> + Send>);

impl Code {
    pub fn new(units: impl Deref<Target = [u16]> + Send + 'static) -> Self {
        Self(Box::new(units))
    }

    /// Whether it takes more than `limit` bytes as UTF-8.
    pub fn is_over(&self, limit: usize) -> bool {
        // Each half of a surrogate pair stands for two of its four bytes.
        let extra = |&unit: &u16| u16::from(unit >= 0x80) + u16::from(unit >= 0x800 && unit & 0xf800 != 0xd800);
        // Narrow sums take many units at a time.
        let extras = self.0.chunks(1 << 14).map(|chunk| usize::from(chunk.iter().map(extra).sum::<u16>()));
        self.0.len() > limit || (3 * self.0.len() > limit && self.0.len() + extras.sum::<usize>() > limit)
    }

    /// Lone surrogates are replaced.
    pub fn into_text(self) -> String {
        let mut bytes = vec![0; 3 * self.0.len()];
        let length = encoding_rs::mem::convert_utf16_to_utf8(&self.0, &mut bytes);
        bytes.truncate(length);
        String::from_utf8(bytes).expect("the conversion writes UTF-8")
    }
}

impl From<&str> for Code {
    fn from(text: &str) -> Self {
        Self::new(Vec::from_iter(text.encode_utf16()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn keeps_the_text_and_knows_its_size(text in "[a\x7f\u{80}\u{7ff}\u{800}\u{ffff}😀]{1,20}", count in 1usize..2000) {
            let text = text.repeat(count);
            let code = Code::from(&*text);
            prop_assert!(code.is_over(text.len() - 1) && !code.is_over(text.len()));
            prop_assert_eq!(code.into_text(), text);
        }
    }
}
