//! Figures that count rows which have left the source: how they are noticed, and which are sealed.
//!
//! | What has gone | By default | `deletes = "keep"` | `"follow"` |
//! |---|---|---|---|
//! | a tenant's oldest rows, or nine in ten of them | sealed | sealed | followed |
//! | very many others | held, and the run fails | sealed | followed |
//! | a few others | followed | sealed | followed |

mod purges;
mod review;
mod sealed;
mod spared;

pub(crate) use purges::{Replaced, has_lost_oldest, note_older_buckets, note_purges};
pub(crate) use review::{Review, review};
pub(crate) use sealed::Sealed;
