//! The few messages of PostgreSQL's protocol that are exchanged before a connection is handed over.

use std::io;

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::{
    backend::{ErrorFields, Message},
    frontend,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Failure, socket::Stream};

/// Far more than any of them needs. What is not PostgreSQL may seem to announce gigabytes.
const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// It reads no further than the message asked for.
pub(super) struct Wire {
    pub stream: Box<dyn Stream>,
    /// The last message, as it was sent.
    pub last: BytesMut,
}

impl Wire {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, last: BytesMut::new() }
    }

    pub async fn send(&mut self, write: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> io::Result<()> {
        let mut message = BytesMut::new();
        write(&mut message)?;
        self.stream.write_all(&message).await?;
        self.stream.flush().await
    }

    /// The next message. An error that the server sends is a failure.
    pub async fn receive(&mut self) -> Result<Message, Failure> {
        let mut header = [0; 5];
        self.stream.read_exact(&mut header).await?;
        let [_, length @ ..] = header;
        let length = u32::from_be_bytes(length) as usize;
        if !(4..MAX_MESSAGE_BYTES).contains(&length) {
            return Err(unexpected());
        }
        self.last = BytesMut::from(&header[..]);
        self.last.resize(1 + length, 0);
        self.stream.read_exact(&mut self.last[header.len()..]).await?;
        match Message::parse(&mut self.last.clone())?.ok_or_else(unexpected)? {
            Message::ErrorResponse(body) => Err(server_failure(body.fields())?),
            message => Ok(message),
        }
    }

    /// The text of a query's one value.
    pub async fn ask(&mut self, query: &str) -> Result<String, Failure> {
        self.send(|buffer| frontend::query(query, buffer)).await?;
        let mut answer = None;
        loop {
            match self.receive().await? {
                Message::DataRow(row) => {
                    let range = row.ranges().next()?.flatten().ok_or_else(unexpected)?;
                    answer = Some(String::from_utf8_lossy(&row.buffer()[range]).into_owned());
                }
                Message::ReadyForQuery(_) => return answer.ok_or_else(unexpected),
                _ => {}
            }
        }
    }

    /// Says goodbye, so that the server logs no lost connection.
    pub async fn close(mut self) {
        let goodbye = self.send(|buffer| {
            frontend::terminate(buffer);
            Ok(())
        });
        // A connection that has broken is closed as well.
        goodbye.await.ok();
    }
}

pub(super) fn unexpected() -> Failure {
    io::Error::new(io::ErrorKind::InvalidData, "the server's answer does not follow PostgreSQL's protocol").into()
}

fn server_failure(mut fields: ErrorFields<'_>) -> io::Result<Failure> {
    let mut code = String::new();
    let mut message = String::new();
    while let Some(field) = fields.next()? {
        let value = String::from_utf8_lossy(field.value_bytes());
        match field.type_() {
            b'C' => code = value.into_owned(),
            b'M' => message.insert_str(0, &value),
            b'H' => message.push_str(&format!(" ({value})")),
            _ => {}
        }
    }
    Ok(Failure::Server { code, message })
}
