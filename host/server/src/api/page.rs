//! Lists, a page at a time.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Result;
use crate::ApiError;

const DEFAULT_LIMIT: u32 = 50;
const MAX_LIMIT: u32 = 500;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null if this is the last.
    pub next: Option<i64>,
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items to give. Default: 50.
    #[param(minimum = 1, maximum = 500)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    #[param(minimum = 0)]
    pub cursor: Option<i64>,
}

impl Paging {
    /// How many items to fetch: one more than the page holds, which shows whether there is another.
    pub fn wanted(self) -> Result<u32> {
        match self.limit.unwrap_or(DEFAULT_LIMIT) {
            _ if self.offset() < 0 => Err(ApiError::bad_request("`cursor` must be the `next` of a page")),
            limit @ 1..=MAX_LIMIT => Ok(limit + 1),
            _ => Err(ApiError::bad_request(format!("`limit` must be from 1 to {MAX_LIMIT}"))),
        }
    }

    pub fn offset(self) -> i64 {
        self.cursor.unwrap_or(0)
    }

    /// The page of items that were fetched from before the id in `cursor`.
    pub fn by_id<T>(self, mut items: Vec<T>, id: impl Fn(&T) -> i64) -> Page<T> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT) as usize;
        let has_more = items.len() > limit;
        items.truncate(limit);
        Page { next: items.last().filter(|_| has_more).map(id), items }
    }

    /// The page of items that were fetched from [`Self::offset`] on.
    pub fn by_offset<T>(self, items: Vec<T>) -> Page<T> {
        self.by_id(items, |_| self.offset() + i64::from(self.limit.unwrap_or(DEFAULT_LIMIT)))
    }

    /// One page of a whole list.
    pub fn of<T>(self, all: impl IntoIterator<Item = T>) -> Result<Page<T>> {
        let wanted = self.wanted()? as usize;
        Ok(self.by_offset(all.into_iter().skip(self.offset() as usize).take(wanted).collect()))
    }
}
