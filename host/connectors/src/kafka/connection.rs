//! A connection to one broker, which carries one request at a time.

use std::{collections::HashMap, fmt::Display, io, ops::RangeInclusive, time::Duration};

use bytes::{Bytes, BytesMut};
use kafka_protocol::{
    ResponseError,
    messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse, RequestHeader, ResponseHeader},
    protocol::{Decodable, Encodable, HeaderVersion, Request},
};
use rustls::pki_types::ServerName;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::{Instant, sleep_until, timeout},
};

use super::{Destination, Result};
use crate::ConnectorError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// No reply about one topic comes near this. The first bytes of TLS and of HTTP, read as a length, pass it.
const MAX_REPLY_BYTES: u32 = 64 << 20;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// After a failed or cancelled call it must be dropped.
pub struct Connection {
    pub address: String,
    stream: Box<dyn Stream>,
    /// The versions that the broker has of each request, by its key.
    versions: HashMap<i16, RangeInclusive<i16>>,
    correlation_id: i32,
    /// Until then the broker reads nothing from this connection, because of a quota.
    throttled_until: Instant,
}

impl Connection {
    pub async fn open(address: &str, destination: &Destination) -> Result<Self> {
        let connector = destination.tls.as_ref().map(|tls| tls.connector()).transpose()?;
        let dial = async {
            let socket = TcpStream::connect(address).await?;
            socket.set_nodelay(true)?;
            let Some(connector) = connector else { return io::Result::<Box<dyn Stream>>::Ok(Box::new(socket)) };
            let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
            let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
            Ok(Box::new(connector.connect(name, socket).await?))
        };
        let stream = within(CONNECT_TIMEOUT, dial).await.map_err(|error| failed(address, error))?;
        let mut connection = Self {
            address: address.to_owned(),
            stream,
            versions: HashMap::new(),
            correlation_id: 0,
            throttled_until: Instant::now(),
        };
        connection.learn_versions().await?;
        if let Some(login) = &destination.login {
            login.sign_in(&mut connection).await?;
        }
        Ok(connection)
    }

    async fn learn_versions(&mut self) -> Result<()> {
        let request = ApiVersionsRequest::default()
            .with_client_software_name("millrace".into())
            .with_client_software_version(env!("CARGO_PKG_VERSION").into());
        let mut version = 3;
        let mut reply = self.exchange(&request, version).await?;
        // Only the code of a refusal is read, since brokers differ in how they lay out the rest. All have version 0.
        if reply.starts_with(&ResponseError::UnsupportedVersion.code().to_be_bytes()) {
            version = 0;
            reply = self.exchange(&ApiVersionsRequest::default(), version).await?;
        }
        let offer = ApiVersionsResponse::decode(&mut reply, version).map_err(|error| self.garbled(error))?;
        if let Some(error) = ResponseError::try_from_code(offer.error_code) {
            return Err(failed(&self.address, error));
        }
        self.versions = offer.api_keys.iter().map(|api| (api.api_key, api.min_version..=api.max_version)).collect();
        Ok(())
    }

    pub fn offers<R: Request>(&self) -> bool {
        self.versions.contains_key(&R::KEY)
    }

    /// Uses the latest of `versions` that the broker has.
    pub async fn call<R: Request>(&mut self, request: &R, versions: RangeInclusive<i16>) -> Result<R::Response> {
        let offered = self.versions.get(&R::KEY);
        let Some(version) = versions.rev().find(|version| offered.is_some_and(|all| all.contains(version))) else {
            let name = ApiKey::try_from(R::KEY).map_or(R::KEY.to_string(), |key| format!("{key:?}"));
            let address = &self.address;
            return Err(ConnectorError::lasting(format!("broker {address} takes no {name} request that Millrace has")));
        };
        let mut reply = self.exchange(request, version).await?;
        R::Response::decode(&mut reply, version).map_err(|error| self.garbled(error))
    }

    /// Holds back the next request. The wait does not count towards its timeout.
    pub fn throttle(&mut self, throttle_time_ms: i32) {
        self.throttled_until = Instant::now() + Duration::from_millis(throttle_time_ms.try_into().unwrap_or(0));
    }

    /// Gives the body of the reply.
    async fn exchange<R: Request>(&mut self, request: &R, version: i16) -> Result<Bytes> {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.correlation_id)
            .with_client_id(Some("millrace".into()));
        let mut frame = BytesMut::zeroed(4);
        header.encode(&mut frame, R::header_version(version)).map_err(ConnectorError::lasting)?;
        request.encode(&mut frame, version).map_err(ConnectorError::lasting)?;
        let length = i32::try_from(frame.len() - 4).map_err(ConnectorError::lasting)?;
        frame[..4].copy_from_slice(&length.to_be_bytes());

        if self.throttled_until > Instant::now() {
            sleep_until(self.throttled_until).await;
        }
        let reply = within(REPLY_TIMEOUT, round_trip(&mut self.stream, &frame)).await;
        let mut reply = reply.map_err(|error| failed(&self.address, error))?;
        match ResponseHeader::decode(&mut reply, R::Response::header_version(version)) {
            Ok(header) if header.correlation_id == self.correlation_id => Ok(reply),
            Ok(_) => Err(self.garbled("it is for another request")),
            Err(error) => Err(self.garbled(error)),
        }
    }

    fn garbled(&self, cause: impl Display) -> ConnectorError {
        failed(&self.address, format!("its reply cannot be read: {cause}"))
    }
}

async fn round_trip(stream: &mut Box<dyn Stream>, frame: &[u8]) -> io::Result<Bytes> {
    stream.write_all(frame).await?;
    stream.flush().await?;
    let length = stream.read_u32().await.map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("it closed the connection"),
        _ => error,
    })?;
    if length > MAX_REPLY_BYTES {
        return Err(io::Error::other("it does not answer in Kafka's protocol; see whether it needs `tls`"));
    }
    let mut reply = vec![0; length as usize];
    stream.read_exact(&mut reply).await?;
    Ok(reply.into())
}

async fn within<T>(limit: Duration, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(limit, work).await.unwrap_or_else(|_| Err(io::Error::other("it did not answer in time")))
}

fn failed(address: &str, cause: impl Display) -> ConnectorError {
    ConnectorError::transient(format!("broker {address}: {cause}"))
}
