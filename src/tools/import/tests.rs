//! Tests of the importers, on small handwritten logs and on the real logs in the folder `STEPGAUGE_SAMPLES`.

use super::log::{Data, Format};
use super::*;
use crate::analysis::Quantity;
use crate::analysis::timing_profile::TimingProfile;
use crate::model::units::Span;
use crate::run::sim::simulate;
use serde_json::Value;

pub(super) fn try_read(bytes: &[u8], stream: Option<&str>) -> Result<Option<Log>, String> {
    read("log", bytes, stream).map_err(|error| error.to_string())
}

#[track_caller]
pub(super) fn log(text: &str) -> Log {
    try_read(text.as_bytes(), None).unwrap().unwrap()
}

pub(super) fn frames(log: &Log) -> Vec<f64> {
    let Data::Frames(frames) = &log.data else { panic!("{log:?}") };
    frames.iter().map(|frame| frame.as_ms()).collect()
}

/// Imports ping's output, and returns each probe's round trip in milliseconds, or -1 for a lost probe.
#[track_caller]
pub(super) fn probes(bytes: impl AsRef<[u8]>) -> Vec<f64> {
    let Data::Probes(round_trips) = try_read(bytes.as_ref(), None).unwrap().unwrap().data else { panic!() };
    round_trips.iter().map(|round_trip| round_trip.map_or(-1.0, Span::as_ms)).collect()
}

const PRESENTS: &str = "Application,ProcessID,SwapChainAddress,msBetweenPresents,Dropped
dwm.exe,1,0xA,16.6,0
game.exe,7,0xB,10.125,1
dwm.exe,1,0xA,16.7,0
game.exe,7,0xC,99.5,0
dwm.exe,1,0xA,16.8,0
game.exe,7,0xB,NA,0
game.exe,7,0xB,12.5,0
";

#[test]
fn presentmon_streams_are_never_merged_and_the_compositor_is_passed_over() {
    let game = log(PRESENTS);
    assert_eq!((frames(&game), game.streams, game.skipped_rows), (vec![10.125, 12.5], Some(3), 1));
    assert!(
        game.warnings[0].contains("1 row was skipped, on line 7") && game.warnings[1].contains("--stream")
    );
    for (wanted, expected) in [("DWM", vec![16.6, 16.7, 16.8]), ("7:0x000c", vec![99.5])] {
        assert_eq!(frames(&try_read(PRESENTS.as_bytes(), Some(wanted)).unwrap().unwrap()), expected);
    }
    assert!(try_read(PRESENTS.as_bytes(), Some("tv")).unwrap_err().contains("game.exe, process 7"));
    assert_eq!(frames(&log("Application,ProcessID,CPUWait,CPUBusy\ng,1,1.5,8\n")), [9.5]);
}

#[test]
fn a_table_reads_the_same_as_spreadsheets_and_shells_save_it() {
    let german = PRESENTS.replace(',', ";").replace('.', ",").replace(",exe", ".exe");
    let quoted: String =
        german.lines().map(|line| format!("\"{}\"\r\n", line.replace(';', "\",\""))).collect();
    let forms = [
        german,
        quoted,
        PRESENTS.replace(',', "\t").replace('\n', "\r"),
        format!("My run,,,,\n\n{PRESENTS},,,,\n"),
    ];
    let utf16 = format!("\u{feff}{PRESENTS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in forms.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(frames(&try_read(&bytes, None).unwrap().unwrap()), [10.125, 12.5]);
    }
    let torn = log(&format!("{PRESENTS}game.exe,7,0xB,1"));
    assert_eq!((frames(&torn), torn.skipped_rows), (vec![10.125, 12.5], 2), "16.6 cut to 1 is no frame");
    let numbers = ["1,234.5", "1.234,5", "1 234,5", "1234,5", "1'234.5"].map(table::number);
    assert_eq!(numbers, [Some(1234.5); 5]);
}

#[test]
fn capframex_gives_its_longest_run_and_its_hardware() {
    let json = r#"{"Info":{"ProcessName":"g.exe","GPU":"Card","OS":null},"Runs":[
        {"CaptureData":{"MsBetweenPresents":[5]}},{"CaptureData":{"MsBetweenPresents":[6,null,7.5]}},{"CaptureData":null}]}"#;
    let run = log(json);
    assert_eq!(
        (frames(&run), run.run, run.skipped_rows, run.hardware),
        (vec![6.0, 7.5], Some(1), 1, Some("Card".into()))
    );
    let table = log(&format!("//GameName=x\n//GPU #=1\n//GPU=Card\n{PRESENTS}"));
    assert_eq!((table.format, table.hardware), (Some(Format::CapFrameXCsv), Some("Card".into())));
}

#[test]
fn mangohud_has_its_unit_found_and_a_sampled_log_is_pointed_out() {
    let head = "v1\n0.8\n-----SYSTEM INFO-----\nos,cpu,gpu\nOurs,Chip,Card\n-----FRAME METRICS-----\nfps,frametime,elapsed\n";
    let old = log(&format!("{head}100,10000,10000000\n50,20000,30000000\n"));
    assert_eq!(
        (frames(&old), old.hardware, old.warnings),
        (vec![10.0, 20.0], Some("Chip, Card, Ours".into()), vec![])
    );
    let sampled = log(&format!("{head}100,10,100000000\n100,10,200000000\n100,10,300000000\n"));
    assert!(frames(&sampled) == [10.0; 3] && sampled.warnings[0].contains("misses hitches"));
}

#[test]
fn a_probe_counts_once_however_late_or_often_it_is_answered_and_across_the_wrap() {
    let text = "PING h (10.0.0.1) 56(84) bytes of data.
64 bytes from 10.0.0.1: icmp_seq=65534 ttl=64 time=1.5 ms
no answer yet for icmp_seq=65535
64 bytes from 10.0.0.1: icmp_seq=0 ttl=64 time=2,5 ms
64 bytes from 10.0.0.1: icmp_seq=65535 ttl=64 time=1200 ms
64 bytes from 10.0.0.1: icmp_seq=0 ttl=64 time=9 ms
From 10.0.0.9 icmp_seq=1 Destination Host Unreachable
64 bytes from fe80::1%eth0: seq=3 ttl=64 time=4 ms
";
    assert_eq!(probes(text), [1.5, 1200.0, 2.5, -1.0, -1.0, 4.0]);
    let ended = format!(
        "{text}^C\n--- h ping statistics ---\n7 packets transmitted, 4 received, +1 duplicates, 42.8% packet loss, time 1200ms\nrtt min/avg/max/mdev = 1/2/3/4 ms"
    );
    assert_eq!(
        (log(&ended).sent, log(&ended).duplicates, log(&ended).duration_ms),
        (Some(7), Some(1), Some(1_400.0))
    );
    assert_eq!(log(&format!("{ended}\n{ended}")).round_trip_ms.unwrap().count, 8, "two calls in one file");
}

#[test]
fn windows_ping_reads_in_any_language_with_or_without_its_statistics() {
    let texts = [
        (
            "Pinging h [10.0.0.1] with 32 bytes of data:",
            "Reply from 10.0.0.1: bytes=32 time@ms TTL=5",
            "Request timed out.",
            "Ping statistics for 10.0.0.1:\n    Packets: Sent = 5, Received = 3, Lost = 2 (40% loss),\nApproximate round trip times in milli-seconds:\n    Minimum = 0ms, Maximum = 14ms, Average = 7ms",
        ),
        (
            "Pinging fe80::1%4 with 32 bytes of data:",
            "Reply from fe80::1%4: time@ms ",
            "Reply from fe80::2: Destination host unreachable.",
            "Ping statistics for fe80::1%4:\n    Packets: Sent = 5, Received = 5, Lost = 0 (0% loss),",
        ),
        (
            "Ping wird ausgeführt für 10.0.0.1 mit 32 Bytes Daten:",
            "Antwort von 10.0.0.1: Bytes=32 Zeit@ms TTL=5",
            "Zeitüberschreitung der Anforderung.",
            "Ping-Statistik für 10.0.0.1:\n    Pakete: Gesendet = 5, Empfangen = 2, Verloren = 3\n    (60% Verlust),\nCa. Zeitangaben in Millisek.:\n    Minimum = 0ms, Maximum = 14ms, Mittelwert = 7ms",
        ),
        (
            "Обмен пакетами с 10.0.0.1 по с 32 байтами данных:",
            "Ответ от 10.0.0.1: число байт=32 время@мс TTL=5",
            "Превышен интервал ожидания для запроса.",
            "Статистика Ping для 10.0.0.1:\n    Пакетов: отправлено = 5, получено = 2, потеряно = 3\n    (60% потерь)\nПриблизительное время приема-передачи в мс:\n    Минимальное = 0мсек, Максимальное = 14 мсек, Среднее = 7 мсек",
        ),
        (
            "10.0.0.1 に ping を送信しています 32 バイトのデータ:",
            "10.0.0.1 からの応答: バイト数 =32 時間 @ms TTL=5",
            "要求がタイムアウトしました。",
            "10.0.0.1 の ping 統計:\n    パケット数: 送信 = 5、受信 = 2、損失 = 3 (60% の損失)、\nラウンド トリップの概算時間 (ミリ秒):\n    最小 = 0ms、最大 = 14ms、平均 = 7ms",
        ),
        (
            "正在 Ping 10.0.0.1 具有 32 字节的数据:",
            "来自 10.0.0.1 的回复: 字节=32 时间@ms TTL=5",
            "请求超时。",
            "10.0.0.1 的 Ping 统计信息:\n    数据包: 已发送 = 5，已接收 = 2，丢失 = 3 (60% 丢失)，\n往返行程的估计时间(以毫秒为单位):\n    最短 = 0ms，最长 = 14ms，平均 = 7ms",
        ),
    ];
    let code_pages = [
        encoding_rs::WINDOWS_1252,
        encoding_rs::UTF_8,
        encoding_rs::WINDOWS_1252,
        encoding_rs::IBM866,
        encoding_rs::SHIFT_JIS,
        encoding_rs::GBK,
    ];
    for ((banner, reply, lost, statistics), code_page) in texts.into_iter().zip(code_pages) {
        let lines = ["", banner, lost, &reply.replace('@', "=14"), lost, &reply.replace('@', "<1"), lost, ""]
            .join("\r\n");
        for text in [format!("{lines}\r\n{statistics}\r\nControl-C\r\n^C\r\nC:\\>"), lines] {
            for bytes in [text.as_bytes(), &code_page.encode(&text).0] {
                assert_eq!(probes(bytes), [-1.0, 14.0, -1.0, 0.0, -1.0], "{text}");
            }
        }
        let silent = ["", banner, lost, lost, lost, lost, lost, "", statistics].join("\r\n");
        assert_eq!(probes(&silent), [-1.0; 5], "{silent}");
    }
}

#[test]
fn a_reply_without_a_ttl_is_read_in_a_code_page_and_stamps_give_the_spacing() {
    assert_eq!(probes(encoding_rs::IBM866.encode("Ответ от 2001:db8::1: время=20мс \r\n").0), [20.0]);
    let apple = log(
        "12:59:59.950000 64 bytes from h: icmp_seq=0 time=5 ms\n13:00:00.050000 64 bytes from h: icmp_seq=1 time=5 ms",
    );
    assert_eq!((apple.duration_ms.map(f64::round), apple.assumption()), (Some(200.0), None));
}

#[test]
fn bad_input_names_its_line_and_its_remedy() {
    for (text, expected) in [
        ("Application,ProcessID,Dropped\ng,1,0\n", "log, line 1: no column holds frame intervals"),
        ("Application,ProcessID,FrameTime\ng,1,16,6\n", "log, line 2: it has more cells"),
        ("os,cpu\na,b\nfps,cpu_load,elapsed\n60,1,5\n", "line 3: there is no frametime column"),
        ("0.1% Min FPS,1% Min FPS,Average FPS\n50,55,60\n", "MangoHud's summary"),
        ("{\"Runs\":[{\"CaptureData\":\n{\"MsBetweenPresents\":[1,", "log, line 2: EOF"),
        (
            "// mine\n{\"Runs\":[{\"CaptureData\":{\n\"MsBetweenPresents\": [\n1\n]}}]}",
            "log, line 1: expected value",
        ),
        ("1\n5\n3\n", "log, line 3: the time goes back"),
        ("1\n2\n\n3\n", "log, line 3: this is no time"),
        ("0\n0\n", "make it more than 0"),
        ("PING h\n5 packets transmitted, 5 received, 0% packet loss\n", "without -q"),
        ("PING h\n5000000000 packets transmitted, 0 received, 100% packet loss\n", "at most 4,000,000"),
    ] {
        let error = try_read(text.as_bytes(), None).unwrap_err();
        assert!(error.contains(expected), "{text}: {error}");
    }
    for text in ["", "hello", "a,b\n1,2\n", "{\"a\":1}", "limit: delay = 15ms"] {
        assert!(try_read(text.as_bytes(), None).unwrap().is_none(), "{text}");
    }
}

/// Converts a log to a timing profile, and passes that through TOML as saving and loading it would.
fn stored(log: &Log, file: &str) -> TimingProfile {
    let text = log.timing_profile(file, None).to_toml(&[]);
    TimingProfile::parse(&crate::formats::profile::Source::from_text(file, &text)).unwrap().unwrap()
}

#[test]
fn a_frame_log_stands_for_a_device() {
    let rows: String = (0..1_000).map(|n| format!("g,1,{}\n", if n % 100 == 50 { 90 } else { 10 })).collect();
    let peer =
        &simulate(&stored(&log(&format!("Application,ProcessID,FrameTime\n{rows}")), "f").profile).peers[0];
    let frames = peer.stats(Quantity::FrameInterval).unwrap();
    assert_eq!((frames.p95.round(), frames.max), (10.0, 90.0));
    assert!(
        (54..=57).contains(&peer.hitch_causes.values().sum::<u64>()),
        "one in each 1.08 s: {:?}",
        peer.hitch_causes
    );
}

#[test]
fn a_ping_log_stands_for_a_link_and_one_lost_probe_is_no_outage() {
    let answered = (0..60).filter(|n| n % 10 != 5);
    let text: String = answered
        .map(|n| format!("64 bytes from h: icmp_seq={n} time={} ms\n", if n < 45 { 40 } else { 100 }))
        .collect();
    let summary = simulate(&stored(&log(&text), "p").profile);
    let (times, loss) =
        (summary.peers[0].stats(Quantity::RoundTrip).unwrap(), summary.peers[0].loss_share.unwrap());
    assert_eq!((times.p50.round(), times.p95.round(), summary.smooth), (40.0, 100.0, Some(true)));
    assert!((1.0 - (1.0 - loss).powi(2) - 0.1).abs() < 0.02, "{loss}");
}

#[test]
fn a_gap_in_a_capacity_trace_holds_packets_up_and_loses_none() {
    assert_eq!(log("1").capacity_mbit_per_second, Some(12.0));
    let trace = log(&(1..=5_000)
        .filter(|ms| !(2_000..2_600).contains(ms))
        .map(|ms| format!("{ms}\n"))
        .collect::<String>());
    let summary = simulate(&stored(&trace, "cell.down").profile);
    let joiner = &summary.peers[1];
    assert_eq!(
        (joiner.loss_share, joiner.stats(Quantity::RoundTrip).unwrap().max.round()),
        (Some(0.0), 600.0)
    );
    assert_eq!(joiner.hitch_causes.values().sum::<u64>(), 12);
}

/// Writes irtt's JSON for 200 probes, 20 ms apart, that take 30 ms up and 10 ms down. Every 20th is lost on the way up.
/// The server's clock is ahead by `offset_ms` at each probe.
fn irtt(offset_ms: impl Fn(i64) -> i64) -> String {
    let probe = |n: i64| {
        let (send, receive) = ((30 + offset_ms(n)) * 1_000_000, (10 - offset_ms(n)) * 1_000_000);
        match n % 20 {
            7 => serde_json::json!({ "seqno": n, "lost": "true_up", "delay": {} }),
            _ => {
                serde_json::json!({ "seqno": n, "lost": "false", "delay": { "rtt": 40_000_000, "send": send, "receive": receive } })
            }
        }
    };
    let file = serde_json::json!({
        "version": { "irtt": "0.9.0", "json_format": 1 },
        "config": { "params": { "interval": 20_000_000 } },
        "stats": { "packets_sent": 200, "server_packets_received": 190 },
        "round_trips": Vec::from_iter((0..200).map(probe)),
    });
    format!("{file:#}")
}

/// Returns the median delay in milliseconds and the share lost of a log's link, to the host and from it.
fn directions(log: &Log) -> [(f64, f64); 2] {
    let link = stored(log, "irtt").profile.observed.links.into_values().next().unwrap();
    [link.to_host, link.from_host].map(|way| {
        (way.delays.as_ref().unwrap().percentile(50).unwrap().as_ms(), (way.loss_share() * 100.0).round())
    })
}

#[test]
fn irtt_gives_each_direction_its_own_delay_and_loss() {
    let run = log(&irtt(|_| 0));
    assert_eq!((run.sent, run.send_loss_share, run.receive_loss_share), (Some(200), Some(0.05), Some(0.0)));
    assert_eq!(
        (run.send_delay_ms.unwrap().mean, run.duration_ms, run.warnings.len()),
        (30.0, Some(4_000.0), 0)
    );
    assert_eq!(directions(&run), [(30.0, 5.0), (10.0, 0.0)]);
    let text = irtt(|_| 0);
    assert!(try_read(&text.as_bytes()[..text.len() / 2], None).unwrap_err().contains("give one whole file"));
}

#[test]
fn irtt_between_clocks_that_differ_or_drift_does_not_invent_a_slow_direction() {
    let offset = log(&irtt(|_| 500));
    assert!(offset.warnings[0].contains("clocks seem to differ by 510.0 ms"), "{:?}", offset.warnings);
    assert_eq!(directions(&offset), [(20.0, 5.0), (20.0, 0.0)]);
    let drifting = log(&irtt(|n| n));
    assert!(drifting.warnings[0].contains("drifted"));
    assert_eq!(directions(&drifting), [(20.0, 3.0); 2]);
}

#[test]
#[ignore = "needs other people's logs, in the folder that STEPGAUGE_SAMPLES names"]
fn real_logs_give_the_expected_figures() {
    let folder =
        std::path::PathBuf::from(std::env::var_os("STEPGAUGE_SAMPLES").expect("set STEPGAUGE_SAMPLES"));
    let expected: Vec<Value> =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    assert_eq!(expected.len(), 15);
    fn agrees(found: &Value, expected: &Value) -> bool {
        match (found.as_f64().zip(expected.as_f64()), expected.as_object()) {
            (Some((found, expected)), _) => (found - expected).abs() < 1e-6,
            (_, Some(keys)) => keys.iter().all(|(key, value)| agrees(&found[key], value)),
            _ => found == expected,
        }
    }
    for mut entry in expected {
        let bytes = std::fs::read(folder.join(entry["path"].as_str().unwrap())).unwrap();
        let found = serde_json::json!(try_read(&bytes, None).unwrap().unwrap());
        entry
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["path", "sha256", "cross_check"].contains(&key.as_str()));
        assert!(agrees(&found, &entry), "{found} for {entry}");
    }
}
