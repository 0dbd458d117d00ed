//! Reading JSON whose shape changes from release to release: what is missing is empty.

use chrono::DateTime;
use goal_core::Timestamp;
use serde_json::Value;

pub(crate) trait Loose {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    /// The first of these fields that holds some text.
    fn first_text(&self, fields: &[&str]) -> Option<&str>;
    /// The sum of the counts at these JSON pointers, unless there is none.
    fn sum(&self, pointers: &[&str]) -> Option<u64>;
    fn http_status(&self) -> Option<u16>;
    fn unix_time(&self) -> Option<Timestamp>;
    /// A text, or the texts of a list of content blocks.
    fn content(&self) -> String;
}

impl Loose for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn first_text(&self, fields: &[&str]) -> Option<&str> {
        fields.iter().map(|field| self[field].text()).find(|text| !text.is_empty())
    }

    fn sum(&self, pointers: &[&str]) -> Option<u64> {
        pointers.iter().filter_map(|pointer| self.pointer(pointer)?.as_u64()).reduce(u64::saturating_add)
    }

    fn http_status(&self) -> Option<u16> {
        u16::try_from(self.as_u64()?).ok().filter(|status| (400..600).contains(status))
    }

    fn unix_time(&self) -> Option<Timestamp> {
        DateTime::from_timestamp(self.as_i64()?, 0)
    }

    fn content(&self) -> String {
        let blocks = self.items().iter().map(|block| &block["text"]);
        blocks.chain([self]).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
    }
}
