//! Forwards datagrams. Each client gets a socket of its own towards the target, so the target can tell clients apart.

use super::Shared;
use super::flows::{Carrier, Flow, Way};
use crate::model::units::{Span, Time};
use crate::platform::{Clock, datagrams, lock};
use crate::run::live::socket_toward;
use socket2::SockRef;
use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use tokio::net::UdpSocket;
use tokio::task::JoinHandle;

/// The most memory that delayed datagrams may take: those of one direction of one flow, and all together.
const MAX_WAITING_BYTES_OF_ONE: usize = 8 << 20;
const MAX_WAITING_BYTES: usize = 64 << 20;
/// The memory that a delayed datagram is assumed to take beyond its payload.
const OVERHEAD_BYTES: usize = 160;
/// The size of a buffer that holds any datagram.
const LARGEST_DATAGRAM: usize = 1 << 16;
/// How long a task pauses after an error, so that a dead socket does not make it spin.
const AFTER_AN_ERROR: Span = Span::millis(2);
/// The longest time between two looks for idle clients.
const SWEEP_EVERY: Span = Span::secs(1);

/// One direction of a client's flow, with the socket through which its datagrams leave.
struct Outlet {
    flow: Arc<Flow>,
    way: Way,
    socket: Arc<UdpSocket>,
    /// The client, on the way down. The socket of the way up is connected to the target.
    destination: Option<SocketAddr>,
    /// The memory that all clients' delayed datagrams take.
    all_waiting_bytes: Arc<AtomicUsize>,
    /// Whether the target has refused a datagram since this was last looked at.
    was_refused: AtomicBool,
}

impl Outlet {
    /// Passes a datagram through the client's link, and sends each copy that survives when its delay is over.
    fn carry(self: &Arc<Self>, datagram: &[u8], arrived: Time, shared: &Shared) {
        self.flow.count_packet(self.way, datagram.len());
        let (from, to) = self.flow.ends(self.way);
        let mut network = lock(&self.flow.network);
        let is_too_large = network.is_too_large(arrived, from, to, datagram.len());
        let delays = (!is_too_large).then(|| network.carry(arrived, from, to, datagram.len()));
        drop(network);
        let mut copies = 0;
        for delay in delays.into_iter().flatten() {
            self.send_after(delay, datagram, arrived, shared);
            copies += 1;
        }
        if copies == 0 {
            let figures = &mut self.flow.counts(self.way).figures;
            figures.lost += 1;
            figures.too_large += u64::from(is_too_large);
        }
    }

    fn send_after(self: &Arc<Self>, delay: Span, datagram: &[u8], arrived: Time, shared: &Shared) {
        let size = datagram.len() + OVERHEAD_BYTES;
        let mut counts = self.flow.counts(self.way);
        if delay == Span::ZERO && counts.waiting_bytes == 0 {
            drop(counts);
            return self.send(datagram, arrived, shared.clock);
        }
        let all_waiting_bytes = self.all_waiting_bytes.load(Ordering::Relaxed);
        if counts.waiting_bytes + size > MAX_WAITING_BYTES_OF_ONE
            || all_waiting_bytes + size > MAX_WAITING_BYTES
        {
            drop(counts);
            return self.count_overflow();
        }
        counts.waiting_bytes += size;
        drop(counts);
        self.all_waiting_bytes.fetch_add(size, Ordering::Relaxed);
        let (outlet, datagram, clock) = (Arc::clone(self), datagram.to_vec(), shared.clock);
        shared.scheduler.at(arrived + delay, move || {
            outlet.send(&datagram, arrived, clock);
            outlet.flow.counts(outlet.way).waiting_bytes -= size;
            outlet.all_waiting_bytes.fetch_sub(size, Ordering::Relaxed);
        });
    }

    fn send(&self, datagram: &[u8], arrived: Time, clock: Clock) {
        // tokio's own calls would first ask whether its reactor has seen the socket ready, which a new one is not.
        let socket = SockRef::from(&*self.socket);
        let send = || match self.destination {
            Some(client) => socket.send_to(datagram, &client.into()),
            None => socket.send(datagram),
        };
        let delay = clock.now() - arrived;
        let mut sent = send();
        // This error is about an earlier datagram, and has kept the present one from being sent.
        if sent.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::ConnectionRefused) {
            self.was_refused.store(true, Ordering::Relaxed);
            sent = send();
        }
        match sent {
            Ok(_) => self.flow.counts(self.way).delays.record(delay.0),
            Err(_) => self.count_overflow(),
        }
    }

    fn count_overflow(&self) {
        let figures = &mut self.flow.counts(self.way).figures;
        figures.lost += 1;
        figures.overflowed += 1;
    }
}

/// A client that has sent a datagram recently.
struct Client {
    up: Arc<Outlet>,
    /// The task that forwards the target's datagrams to this client.
    replies: JoinHandle<()>,
    /// The number of the flow's datagrams at the last look, and when that number was last seen to change.
    last_activity: (u64, Time),
}

impl Client {
    fn is_idle(&mut self, now: Time, idle: Span) -> bool {
        let (up, down) = (self.up.flow.counts(Way::Up), self.up.flow.counts(Way::Down));
        let packets = up.figures.packets + down.figures.packets;
        if packets != self.last_activity.0 || up.waiting_bytes + down.waiting_bytes > 0 {
            self.last_activity = (packets, now);
        }
        now - self.last_activity.1 >= idle
    }
}

/// The UDP side of a proxy.
struct Server {
    socket: Arc<UdpSocket>,
    shared: Arc<Shared>,
    clients: HashMap<SocketAddr, Client>,
    all_waiting_bytes: Arc<AtomicUsize>,
}

impl Server {
    /// Returns the outlet for the datagrams from `address`, or `None` if that is a new client for which there is no room.
    fn outlet(&mut self, address: SocketAddr) -> Option<&Arc<Outlet>> {
        if !self.clients.contains_key(&address) {
            let client = self.admit(address)?;
            self.clients.insert(address, client);
        }
        self.clients.get(&address).map(|client| &client.up)
    }

    fn admit(&self, address: SocketAddr) -> Option<Client> {
        let connect = || -> io::Result<UdpSocket> {
            let socket = socket_toward(self.shared.target)?;
            // A connected socket takes datagrams from the target alone.
            socket.connect(self.shared.target)?;
            datagrams::stamping(socket)
        };
        let to_target = match connect() {
            Ok(socket) => Arc::new(socket),
            Err(cause) => {
                tracing::debug!("A client has been turned away: {cause}.");
                self.shared.flows.note_turned_away();
                return None;
            }
        };
        let flow = self.shared.flows.open(address, Carrier::Udp)?;
        let outlet = |way, socket: &Arc<UdpSocket>, destination| {
            Arc::new(Outlet {
                flow: Arc::clone(&flow),
                way,
                socket: Arc::clone(socket),
                destination,
                all_waiting_bytes: Arc::clone(&self.all_waiting_bytes),
                was_refused: AtomicBool::new(false),
            })
        };
        let (up, down) = (outlet(Way::Up, &to_target, None), outlet(Way::Down, &self.socket, Some(address)));
        let replies = tokio::spawn(forward_replies(to_target, down, Arc::clone(&self.shared)));
        Some(Client { up, replies, last_activity: (0, self.shared.clock.now()) })
    }

    /// Forgets the clients that have been idle, and counts those whose datagrams the target has refused.
    fn sweep(&mut self, idle: Span) {
        let now = self.shared.clock.now();
        self.clients.retain(|_, client| {
            if client.up.was_refused.swap(false, Ordering::Relaxed) {
                self.shared.flows.note_target_refusal();
            }
            let is_idle = client.is_idle(now, idle);
            if is_idle {
                client.replies.abort();
                self.shared.flows.close(&client.up.flow);
            }
            !is_idle
        });
    }
}

/// Forwards the datagrams that arrive on `socket` to the target, and its replies back.
pub async fn serve(socket: UdpSocket, shared: Arc<Shared>, idle: Span) {
    let socket = Arc::new(socket);
    let mut server = Server {
        socket: Arc::clone(&socket),
        shared: Arc::clone(&shared),
        clients: HashMap::new(),
        all_waiting_bytes: Arc::default(),
    };
    let mut sweeps = tokio::time::interval(SWEEP_EVERY.min(idle / 4).max(Span::millis(1)).to_duration());
    let mut buffer = vec![0; LARGEST_DATAGRAM];
    loop {
        tokio::select! {
            received = datagrams::receive(&socket, &mut buffer, shared.clock) => match received {
                Ok(received) => {
                    if let Some(outlet) = server.outlet(received.source) {
                        outlet.carry(&buffer[..received.length], received.arrived, &shared);
                    }
                }
                Err(_) => tokio::time::sleep(AFTER_AN_ERROR.to_duration()).await,
            },
            _ = sweeps.tick() => server.sweep(idle),
        }
    }
}

/// Forwards the datagrams that the target sends to one client.
async fn forward_replies(from_target: Arc<UdpSocket>, down: Arc<Outlet>, shared: Arc<Shared>) {
    let mut buffer = vec![0; LARGEST_DATAGRAM];
    loop {
        match datagrams::receive(&from_target, &mut buffer, shared.clock).await {
            Ok(received) => down.carry(&buffer[..received.length], received.arrived, &shared),
            Err(_) => {
                shared.flows.note_target_refusal();
                tokio::time::sleep(AFTER_AN_ERROR.to_duration()).await;
            }
        }
    }
}
