//! Forwards TCP connections. TCP cannot lose bytes, so a loss on the link is the wait that the model of TCP gives for it.

use super::Shared;
use super::flows::{Carrier, Flow, Way};
use crate::engine::link::{SEGMENT_BYTES, TcpModel};
use crate::model::units::{Span, Time};
use crate::platform::lock;
use socket2::{SockRef, TcpKeepalive};
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The most pieces of one direction that may be under way. The proxy then stops reading, which holds the sender back.
const MAX_PIECES: usize = 256;
/// How long the target has to accept a connection.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// After how long a silence the system checks that the other end of a connection is still there.
const KEEPALIVE: Duration = Duration::from_secs(60);
/// How long to pause after a failure to accept, such as for a lack of file descriptors.
const AFTER_AN_ERROR: Duration = Duration::from_millis(50);

/// Up to one segment of a stream. An empty piece is the end of the stream.
struct Piece {
    bytes: Vec<u8>,
    arrived: Time,
    /// The piece's share of [`MAX_PIECES`], which is given back when the piece is dropped.
    _room: OwnedSemaphorePermit,
}

/// Forwards each connection that `listener` accepts to the target.
pub async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    loop {
        let Ok((client, address)) = listener.accept().await else {
            tokio::time::sleep(AFTER_AN_ERROR).await;
            continue;
        };
        let Some(flow) = shared.flows.open(address, Carrier::Tcp) else { continue };
        let shared = Arc::clone(&shared);
        tokio::spawn(async move {
            if let Err(cause) = forward(client, &flow, &shared).await {
                tracing::info!("The connection from {address} cannot be forwarded: {cause}.");
                shared.flows.note_target_refusal();
            }
            shared.flows.close(&flow);
        });
    }
}

/// Connects to the target, and forwards in both directions until both have ended.
async fn forward(mut client: TcpStream, flow: &Flow, shared: &Shared) -> io::Result<()> {
    let mut target = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(shared.target)).await??;
    for stream in [&client, &target] {
        // These fail only on a connection that has closed already, which the first read then shows.
        let _ = stream.set_nodelay(true);
        let _ = SockRef::from(stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE));
    }
    let (from_client, to_client) = client.split();
    let (from_target, to_target) = target.split();
    tokio::join!(
        carry(from_client, to_target, Way::Up, flow, shared),
        carry(from_target, to_client, Way::Down, flow, shared)
    );
    Ok(())
}

/// Forwards one direction, until its end has been passed on or its receiver has gone.
async fn carry(source: ReadHalf<'_>, sink: WriteHalf<'_>, way: Way, flow: &Flow, shared: &Shared) {
    let (due, pieces) = mpsc::unbounded_channel();
    tokio::select! {
        () = read_into_the_link(source, due, way, flow, shared) => {}
        _ = write_when_due(pieces, sink, way, flow, shared) => {}
    }
}

/// Reads pieces from `source`, and sends each to `due` at the time that the model of TCP gives. It never returns, since
/// the model goes on after the last piece has been read.
async fn read_into_the_link(
    mut source: ReadHalf<'_>,
    due: UnboundedSender<Piece>,
    way: Way,
    flow: &Flow,
    shared: &Shared,
) {
    let room = Arc::new(Semaphore::new(MAX_PIECES));
    let mut model = TcpModel::default();
    let mut has_ended = false;
    let deliver = |time: Time, piece: Piece| {
        let due = due.clone();
        shared.scheduler.at(time, move || drop(due.send(piece)));
    };
    loop {
        let next_piece = async {
            let room = Arc::clone(&room).acquire_owned().await.expect("the semaphore is never closed");
            let mut bytes = vec![0; SEGMENT_BYTES];
            // A connection that was reset is passed on as one that has ended.
            let length = source.read(&mut bytes).await.unwrap_or(0);
            bytes.truncate(length);
            Piece { bytes, arrived: shared.clock.now(), _room: room }
        };
        let wait = (model.deadline() - shared.clock.now()).clamp(Span::ZERO, Span::secs(3_600));
        tokio::select! {
            piece = next_piece, if !has_ended => {
                let (arrived, length) = (piece.arrived, piece.bytes.len());
                has_ended = length == 0;
                if !has_ended {
                    flow.count_packet(way, length);
                }
                model.send(arrived, flow.ends(way), (piece, length), &mut lock(&flow.network), deliver);
            }
            () = tokio::time::sleep(wait.to_duration()) => {
                model.advance(shared.clock.now(), &mut lock(&flow.network), deliver);
            }
        }
    }
}

async fn write_when_due(
    mut pieces: UnboundedReceiver<Piece>,
    mut sink: WriteHalf<'_>,
    way: Way,
    flow: &Flow,
    shared: &Shared,
) -> io::Result<()> {
    while let Some(piece) = pieces.recv().await.filter(|piece| !piece.bytes.is_empty()) {
        let delay = shared.clock.now() - piece.arrived;
        flow.counts(way).delays.record(delay.0);
        sink.write_all(&piece.bytes).await?;
    }
    sink.shutdown().await
}
