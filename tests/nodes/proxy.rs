//! A network path on loopback that can be cut.

use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::watch,
    task::JoinHandle,
};

use crate::support::{Db, block_on};

/// Passes connections on to a database. While it is cut nothing passes, not even the end of a connection.
pub struct Proxy {
    pub url: String,
    is_cut: watch::Sender<bool>,
    accepting: JoinHandle<()>,
}

impl Proxy {
    pub fn to(db: &Db) -> Self {
        let (port, (is_cut, cut)) = (db.port(), watch::channel(false));
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("postgres://postgres@{}/{}", listener.local_addr().unwrap(), db.name());
            let accepting = tokio::spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(connect(client, port, cut.clone()));
                }
            });
            Self { url, is_cut, accepting }
        })
    }

    pub fn cut(&self, is_cut: bool) {
        self.is_cut.send_replace(is_cut);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn connect(client: TcpStream, port: u16, mut cut: watch::Receiver<bool>) -> io::Result<()> {
    cut.wait_for(|is_cut| !is_cut).await.map_err(io::Error::other)?;
    let server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
    let (up, down) = tokio::join!(pass(from_client, to_server, cut.clone()), pass(from_server, to_client, cut));
    up.and(down)
}

async fn pass(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, mut cut: watch::Receiver<bool>) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let read = from.read(&mut buffer).await;
        cut.wait_for(|is_cut| !is_cut).await.map_err(io::Error::other)?;
        match read? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length]).await?,
        }
    }
}
