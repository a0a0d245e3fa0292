//! What the proxy adds to a datagram's delay under load, and whether its memory stays flat. It fails if a promise is missed.
//!
//! Sixteen clients send 20,000 datagrams a second in all to a sink on loopback, first directly and then through the proxy.
//! Each datagram carries the time at which it was sent.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, UdpSocket};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const CLIENTS: usize = 16;
/// One datagram from each client is sent this often.
const ROUND: Duration = Duration::from_micros(800);
const LENGTH: Duration = Duration::from_secs(15);
const MOST_ADDED_MS: f64 = 0.2;
const MOST_GROWTH_MB: f64 = 2.0;

/// The delays of the datagrams that arrived, sorted, and the number that were sent.
struct Trial {
    delays_ms: Vec<f64>,
    sent: usize,
}

impl Trial {
    fn percentile(&self, percent: usize) -> f64 {
        self.delays_ms[self.delays_ms.len() * percent / 100]
    }
}

/// Sends the load to `front`, and times its arrival at `sink`. `midway` is called after a third of the time.
fn trial(front: SocketAddr, sink: &UdpSocket, midway: impl FnOnce()) -> Trial {
    let clients: Vec<_> = (0..CLIENTS).map(|_| UdpSocket::bind("127.0.0.1:0").unwrap()).collect();
    let began = Instant::now();
    let rounds = LENGTH.div_duration_f64(ROUND) as u32;
    let receive = || {
        let mut delays_ms = Vec::with_capacity(rounds as usize * CLIENTS);
        let mut datagram = [0; 100];
        while sink.recv(&mut datagram).is_ok() {
            let sent = f64::from_le_bytes(*datagram.first_chunk().unwrap());
            delays_ms.push((began.elapsed().as_secs_f64() - sent) * 1e3);
        }
        delays_ms.sort_by(f64::total_cmp);
        delays_ms
    };
    let send = |round: u32| {
        thread::sleep((ROUND * round).saturating_sub(began.elapsed()));
        for client in &clients {
            let mut datagram = [0; 100];
            datagram[..8].copy_from_slice(&began.elapsed().as_secs_f64().to_le_bytes());
            client.send_to(&datagram, front).unwrap();
        }
    };
    thread::scope(|scope| {
        let receiver = scope.spawn(receive);
        (0..rounds / 3).for_each(send);
        midway();
        (rounds / 3..rounds).for_each(send);
        Trial { delays_ms: receiver.join().unwrap(), sent: rounds as usize * CLIENTS }
    })
}

/// Starts the proxy in front of `target`, and returns it with the address that it listens on.
fn start_proxy(target: SocketAddr, delay_ms: f64) -> (Child, SocketAddr) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stepgauge"));
    command.args([
        "proxy",
        "0",
        &target.to_string(),
        "--duration",
        "1m",
        "--set",
        &format!("link.delay={delay_ms}ms"),
    ]);
    let mut proxy = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut first_line = String::new();
    BufReader::new(proxy.stderr.as_mut().unwrap()).read_line(&mut first_line).unwrap();
    (proxy, first_line.split(' ').find_map(|word| word.parse().ok()).expect("the proxy names its address"))
}

/// The resident memory of a process. It is known only on Linux.
fn resident_mb(process: &Child) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<f64>().ok()? / 1e3)
}

fn main() {
    let sink = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket2::SockRef::from(&sink).set_recv_buffer_size(4 << 20).unwrap();
    sink.set_read_timeout(Some(Duration::from_millis(500))).unwrap();
    let target = sink.local_addr().unwrap();
    let direct = trial(target, &sink, || ());
    println!("direct: p50 {:.3} ms, p99 {:.3} ms", direct.percentile(50), direct.percentile(99));
    for delay_ms in [0.0, 20.0] {
        let (mut proxy, front) = start_proxy(target, delay_ms);
        let mut early_mb = None;
        let through = trial(front, &sink, || early_mb = resident_mb(&proxy));
        let memory = early_mb.zip(resident_mb(&proxy));
        proxy.kill().unwrap();
        proxy.wait().unwrap();
        let added = |percent| through.percentile(percent) - direct.percentile(percent) - delay_ms;
        let (arrived, sent) = (through.delays_ms.len(), through.sent);
        println!(
            "delay {delay_ms} ms: adds {:.3} ms at p50 and {:.3} ms at p99; {arrived} of {sent} arrived",
            added(50),
            added(99)
        );
        assert!(added(50) < MOST_ADDED_MS, "the proxy may add {MOST_ADDED_MS} ms");
        assert!(arrived * 1_000 >= sent * 999, "the proxy has to keep up");
        if let Some((early, late)) = memory {
            println!("  memory: {early:.1} MB after a third of the time, and {late:.1} MB at the end");
            assert!(late - early < MOST_GROWTH_MB, "the proxy's memory has to stay flat");
        }
    }
}
