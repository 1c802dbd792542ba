//! Tells a pooler that gives each client a backend of its own from one that shares them out by transaction.
//!
//! No pooler says which it is, and nothing may be left on a backend to find out, since the next client would get it.
//! So two clients ask, many times, which backend they have. An idle pool hands both the same one, and a busy or
//! rotating pool soon hands one of them another.

use super::{Failure, wire::Wire};

pub(super) const WHICH_BACKEND: &str = "select pg_backend_pid()";

/// Even with only two backends in the pool, chance would have to fall the same way about 30 times.
const ROUNDS: usize = 8;

pub(super) async fn refuse_shared(clients: [&mut Wire; 2]) -> Result<(), Failure> {
    let [first, second] = clients;
    let firsts = first.ask(WHICH_BACKEND).await?;
    let seconds = second.ask(WHICH_BACKEND).await?;
    if firsts == seconds {
        return Err(shared());
    }
    for _ in 0..ROUNDS {
        for (client, own) in [(&mut *first, &firsts), (&mut *second, &seconds)] {
            // Twice running, or two backends that take turns would keep step with the two clients.
            if client.ask(WHICH_BACKEND).await? != *own || client.ask(WHICH_BACKEND).await? != *own {
                return Err(shared());
            }
        }
    }
    Ok(())
}

fn shared() -> Failure {
    Failure::Refused(
        "it is behind a pooler in transaction mode, such as PgBouncer with `pool_mode = transaction`, but locks and \
         snapshots need a session\n  help: connect directly, or through a pool in session mode"
            .to_owned(),
    )
}
