//! A broker with one partition, for what librdkafka's mock cannot do: quotas, lost replies, certificates and SCRAM.

use std::{
    collections::HashSet,
    io::{self, Read, Write},
    net::TcpListener,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

use rustls::{
    RootCertStore, ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

use super::scram::Exchange;

const PRODUCE: i16 = 0;
const METADATA: i16 = 3;
const SASL_HANDSHAKE: i16 = 17;
const API_VERSIONS: i16 = 18;
const INIT_PRODUCER_ID: i16 = 22;
const SASL_AUTHENTICATE: i16 = 36;
const SASL_AUTHENTICATION_FAILED: i16 = 58;

#[derive(Clone, Default)]
pub struct Behaviour {
    /// What each reply to a write says of the quota. The records are stored all the same, as in Kafka.
    pub throttle_ms: i32,
    /// The write, counted from 1, that is stored and then not answered.
    pub unanswered_write: Option<usize>,
    pub lacks_producer_ids: bool,
    pub tls: Option<Arc<ServerConfig>>,
    /// That of the user `app`, who must then sign in.
    pub password: Option<&'static str>,
}

#[derive(Default)]
pub struct Log {
    pub records: i32,
    pub writes: usize,
    producers: i64,
    /// The producer id, epoch and first sequence number of each batch.
    batches: HashSet<Vec<u8>>,
}

/// It has the topic `t`.
pub struct Broker {
    pub port: u16,
    behaviour: Behaviour,
    log: Mutex<Log>,
}

impl Broker {
    pub fn start(behaviour: Behaviour) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let broker = Arc::new(Self { port: listener.local_addr().unwrap().port(), behaviour, log: Mutex::default() });
        let served = broker.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let broker = served.clone();
                thread::spawn(move || match broker.behaviour.tls.clone() {
                    Some(tls) => broker.serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream)),
                    None => broker.serve(stream),
                });
            }
        });
        broker
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }

    fn serve(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let mut exchange = Exchange::default();
        loop {
            let mut length = [0; 4];
            stream.read_exact(&mut length)?;
            let mut request = vec![0; u32::from_be_bytes(length) as usize];
            stream.read_exact(&mut request)?;
            let client_id_bytes = short_at(&request, 8) as usize;
            let content = &request[10 + client_id_bytes..];
            let body = match short_at(&request, 0) {
                API_VERSIONS => self.versions(),
                SASL_HANDSHAKE => [short(0), int(1), text("SCRAM-SHA-512")].concat(),
                SASL_AUTHENTICATE => self.authenticate(&mut exchange, content),
                _ if self.behaviour.password.is_some() && !exchange.is_signed_in => return Ok(()),
                METADATA => self.metadata(),
                INIT_PRODUCER_ID => self.producer_id(),
                PRODUCE => self.write(content).ok_or(io::ErrorKind::ConnectionAborted)?,
                other => panic!("request {other} was not offered"),
            };
            stream.write_all(&[&int(body.len() as i32 + 4), &request[4..8], &body].concat())?;
            stream.flush()?;
        }
    }

    /// In the layout of versions 3 and 4. It offers one version of each other request.
    fn versions(&self) -> Vec<u8> {
        let ids = (!self.behaviour.lacks_producer_ids).then_some([INIT_PRODUCER_ID, 0, 0]);
        let always = [
            [PRODUCE, 3, 3],
            [METADATA, 4, 4],
            [SASL_HANDSHAKE, 1, 1],
            [API_VERSIONS, 0, 4],
            [SASL_AUTHENTICATE, 0, 0],
        ];
        let offers: Vec<_> = always.into_iter().chain(ids).collect();
        let listed = offers.iter().flat_map(|offer| [offer.map(short).concat(), vec![0]]).flatten();
        [short(0), vec![offers.len() as u8 + 1], listed.collect(), int(0), vec![0]].concat()
    }

    fn authenticate(&self, exchange: &mut Exchange, request: &[u8]) -> Vec<u8> {
        match exchange.answer(str::from_utf8(&request[4..]).unwrap(), self.behaviour.password.unwrap()) {
            Some(answer) => [short(0), short(-1), int(answer.len() as i32), answer.into()].concat(),
            None => [short(SASL_AUTHENTICATION_FAILED), text("wrong credentials"), int(0)].concat(),
        }
    }

    fn metadata(&self) -> Vec<u8> {
        let one = || int(1);
        let node = || int(7);
        let no_error = || short(0);
        let no_rack = short(-1);
        let brokers = [one(), node(), text("127.0.0.1"), int(self.port.into()), no_rack].concat();
        let partitions = [one(), no_error(), int(0), node(), one(), node(), one(), node()].concat();
        [int(0), brokers, text("cluster"), node(), one(), no_error(), text("t"), vec![0], partitions].concat()
    }

    fn producer_id(&self) -> Vec<u8> {
        let mut log = self.log();
        log.producers += 1;
        [int(0), short(0), long(log.producers), short(0)].concat()
    }

    /// Stores a batch unless an idempotent producer has sent it before. Gives `None` to hang up.
    fn write(&self, request: &[u8]) -> Option<Vec<u8>> {
        assert_eq!(short_at(request, 2), -1, "all replicas are to acknowledge");
        // No transaction, acks, timeout, one topic with its name, and one partition with its number and size.
        let batch = &request[2 + 2 + 4 + 4 + 3 + 4 + 4 + 4..];
        let sequence = &batch[43..57];
        let count = i32::from_be_bytes(batch[57..61].try_into().unwrap());
        let mut log = self.log();
        let offset = log.records;
        if sequence.starts_with(&long(-1)) || log.batches.insert(sequence.to_vec()) {
            log.records += count;
        }
        log.writes += 1;
        let partition = [int(0), short(0), long(offset.into()), long(-1)].concat();
        let reply = [int(1), text("t"), int(1), partition, int(self.behaviour.throttle_ms)].concat();
        (self.behaviour.unanswered_write != Some(log.writes)).then_some(reply)
    }
}

/// Shows `broker.pem` of a folder, and asks for a certificate that its `ca.pem` has signed.
pub fn mutual_tls(folder: &Path) -> Arc<ServerConfig> {
    let provider = millrace_connectors::choose_cryptography();
    let certificate = |name: &str| CertificateDer::from_pem_file(folder.join(name)).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(certificate("ca.pem")).unwrap();
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap();
    let versions = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let asking = versions.with_client_cert_verifier(verifier);
    let key = PrivateKeyDer::from_pem_file(folder.join("broker.key")).unwrap();
    asking.with_single_cert(vec![certificate("broker.pem")], key).unwrap().into()
}

fn short_at(bytes: &[u8], at: usize) -> i16 {
    i16::from_be_bytes([bytes[at], bytes[at + 1]])
}

fn short(value: i16) -> Vec<u8> {
    value.to_be_bytes().into()
}

fn int(value: i32) -> Vec<u8> {
    value.to_be_bytes().into()
}

fn long(value: i64) -> Vec<u8> {
    value.to_be_bytes().into()
}

fn text(value: &str) -> Vec<u8> {
    [short(value.len() as i16), value.into()].concat()
}
