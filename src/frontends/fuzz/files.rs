//! Fuzz targets for the files that stepgauge reads: captures, profiles and logs.

use super::runs::short_runs;
use crate::analysis::timing_profile::{Gatherer, STORED_TRACE, TimingProfile};
use crate::analysis::{Analysis, Quantity};
use crate::formats::capture::{self, Header, Reader, Writer};
use crate::formats::profile::{BUILT_IN, Profile, Source, toml_text};
use crate::model::event::{EndReason, Event};
use crate::model::playback::Playback;
use crate::model::units::{PeerId, Span, Time};
use crate::report::export::{Export, Series, export};
use crate::report::{self, html, terminal};
use crate::run::sim::{self, Sim};
use crate::tools::compare::{self, Side};
use crate::tools::desync;
use crate::tools::import::state_log::{ReadOptions, StateLog};
use crate::tools::import::{self, Column};
use std::io;
use std::ops::ControlFlow;

/// Compares a timing profile with itself, writes it out, and checks that the text parses again.
fn use_timing(timing: TimingProfile) -> Side {
    let side = Side::of("run".into(), timing);
    if let Ok(comparison) = compare::compare(&side, std::slice::from_ref(&side), &Default::default()) {
        report::comparison::text(&comparison, true);
    }
    let text = report::timing::file(side.first());
    TimingProfile::parse(&Source::from_text("written", &text))
        .unwrap_or_else(|error| panic!("{error}\n{text}"));
    side
}

/// Puts a run's events through the analysis, the reports and a replay. `with_page` adds the HTML report.
pub fn use_events(header: Header, events: Vec<Event>, reason: EndReason, with_page: bool) {
    let mut gatherer = Gatherer::new(Analysis::with_history(header.clone()), None, STORED_TRACE);
    for event in &events {
        gatherer.add(event);
    }
    let (timing, analysis) = gatherer.finish(reason).expect("no segment was asked for");
    let summary = analysis.summary();
    terminal::summary(&summary);
    report::incidents::Explanation::new(&analysis, &summary, None).text();
    if let Some(figures) = analysis.range(Time::ZERO..Time::after_start(Span::secs(1))) {
        report::range::RangeReport::new(&analysis, &summary, figures).text();
    }
    let side = use_timing(timing);
    if with_page {
        html::report(&side, &analysis, &[]);
    }
    let reread = move |each: &mut dyn FnMut(&Event) -> ControlFlow<()>| {
        let _ = events.iter().try_for_each(each);
        Ok(reason)
    };
    if let Ok(replay) = desync::replay(&header, &(Box::new(reread) as _)) {
        report::desync::replay(&replay);
    }
}

/// The fuzz target for capture files. Returns whether the bytes parsed.
pub fn capture(bytes: &[u8]) -> bool {
    let read = || {
        let (header, mut reader) = Reader::open("run", bytes)?;
        let events = std::iter::from_fn(|| reader.next_event().transpose()).collect::<Result<Vec<_>, _>>()?;
        Ok::<_, capture::CaptureError>((header, events, reader.end_reason()))
    };
    let Ok((header, events, reason)) = read() else { return false };
    // The input's length picks one output format, because writing them all would take several times as long.
    let format = match bytes.len() % 4 {
        0 => Some(Export::Trace),
        1 => Some(Export::Hlog(Quantity::of_a_run().collect())),
        2 => Series::all().nth(bytes.len() / 4 % Series::all().count()).map(|series| Export::Csv(series.1)),
        _ => None,
    };
    use_events(header, events, reason, format.is_none());
    if let Some((format, (header, mut reader))) = format.zip(Reader::open("run", bytes).ok()) {
        export(header, &mut reader, format, None, io::sink()).expect("it has been read before");
    }
    true
}

/// Simulates the run that `header` describes, and returns its events.
pub fn events_of(header: &Header) -> Vec<Event> {
    let mut events = Vec::new();
    Sim::new(header).run(|event| {
        events.push(event.clone());
        ControlFlow::Continue(())
    });
    events
}

/// Returns valid captures for the fuzzer to mutate: one for each profile of `short_runs`, and the beginnings of two
/// test fixtures.
pub fn capture_seeds() -> Vec<Vec<u8>> {
    let written = |header: &Header, events: &[Event]| {
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes, false, header).expect("memory takes all");
        events.iter().try_for_each(|event| writer.event(event)).expect("memory takes all");
        writer.finish(EndReason::Duration).map(|()| bytes).expect("memory takes all")
    };
    let simulated = short_runs().map(sim::header).map(|header| written(&header, &events_of(&header)));
    let fixtures: [&[u8]; 2] = [
        include_bytes!("../../../tests/fixtures/capture-v1-live.jsonl.gz"),
        include_bytes!("../../../tests/fixtures/capture-v2.jsonl.gz"),
    ];
    let starts = fixtures.map(|bytes| {
        let (header, mut reader) = Reader::open("fixture", bytes).expect("it opens");
        let events: Vec<_> = std::iter::from_fn(|| reader.next_event().ok()?).take(120).collect();
        written(&header, &events)
    });
    simulated.into_iter().chain(starts).collect()
}

/// Simulates the start of a profile, for at most 2 s or about 100 events of one peer, and checks that each event is
/// valid.
pub fn simulate(profile: &Profile) {
    let duration = profile.duration.map(|duration| duration.min(Span::secs(2))).or(Some(Span::secs(2)));
    let mut analysis = Analysis::new(sim::header(Profile { duration, ..profile.clone() }));
    let reason = Sim::new(analysis.header()).run(|event| {
        assert!(event.is_possible(profile.peers.len()), "{event:?}");
        analysis.add(event);
        if event.seq < 100 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    analysis.end(reason);
    terminal::summary(&analysis.summary());
}

/// The fuzz target for profiles. Returns whether the bytes parsed. A profile that parses must be unchanged by writing
/// it out and reading it back.
pub fn profile(bytes: &[u8]) -> bool {
    let Ok(source) = Source::read("profile", bytes) else { return false };
    let Ok(profile) = source.parse(&[]) else { return false };
    let text = toml_text(&[], serde_json::json!(profile));
    let reread = Profile::from_toml(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(reread, profile, "{text}");
    simulate(&profile);
    if let Ok(Some(timing)) = TimingProfile::parse(&source) {
        use_timing(timing);
    }
    true
}

/// Returns valid profiles: the built-in ones, a fixture, and timing profiles made from logs and simulated runs.
pub fn profile_seeds() -> Vec<Vec<u8>> {
    let timing = |mut profile: Profile| {
        let gaps =
            Playback::new(Span::millis(50), Span::millis(1), [16, 0, 34].map(|ms| Some(Span::millis(ms))));
        let device = profile.observed.devices.entry(PeerId(1)).or_default();
        (device.frames, device.late, device.clock_ppm) = (gaps.clone(), gaps, Some(20.0));
        let header = sim::header(profile);
        let mut gatherer = Gatherer::new(Analysis::new(header.clone()), None, STORED_TRACE);
        for event in &events_of(&header) {
            gatherer.add(event);
        }
        report::timing::file(&gatherer.finish(EndReason::Duration).expect("no segment was asked for").0)
    };
    let imported = LOGS.iter().take(7).filter_map(|log| import::read("log", log.as_bytes(), None).ok()?);
    let made = imported
        .map(|log| report::timing::file(&log.timing_profile("log", None)))
        .chain(short_runs().map(timing));
    let by_hand = BUILT_IN
        .iter()
        .map(|profile| profile.1)
        .chain([include_str!("../../../tests/fixtures/profile-v1.toml")]);
    by_hand.map(String::from).chain(made).map(String::into_bytes).collect()
}

/// The fuzz target for imported logs. Returns whether the bytes parsed. An input with form feeds is split at those into
/// state logs, which are diffed. One of no known format is read as a table with a column called `dt`.
pub fn log(bytes: &[u8]) -> bool {
    if bytes.contains(&0x0c) {
        let open = |part| StateLog::open("log", part, &ReadOptions::default()).ok();
        let Some(logs) = bytes.split(|&byte| byte == 0x0c).take(4).map(open).collect() else { return false };
        return desync::diff(logs, &["time".into()]).map(|diff| report::desync::diff(&diff)).is_ok();
    }
    let as_a_table =
        || import::read_column("log", bytes, &Column { name: "dt".into(), ..Column::default() }, None).ok();
    let Some(log) = import::read("log", bytes, None).ok().flatten().or_else(as_a_table) else { return false };
    report::timing::log(&log);
    simulate(&use_timing(log.timing_profile("log", None)).first().profile);
    true
}

/// Small samples of the log formats that stepgauge reads. Those with form feeds are state logs.
const LOGS: &[&str] = &[
    "Application,ProcessID,SwapChainAddress,MsBetweenPresents\ndwm.exe,1,0xA,16.6\ngame.exe,7,0xB,10.1\ngame.exe,7,0xB,NA\n",
    "//GPU=Card\r\nApplication;ProcessID;CPUBusy;CPUWait\r\n\"g;x\";1;\"1,5\";8\r\n",
    r#"{"Info":{"ProcessName":"g","GPU":"Card"},"Runs":[{"CaptureData":{"MsBetweenPresents":[6,null,"7,5"]}},null]}"#,
    "os,cpu,gpu\nOurs,Chip,Card\nfps,frametime,elapsed\n60,16.6,16600000\n50,20,36600000\n",
    "PING h (10.0.0.1) 56(84) bytes of data.\n[1700000000.1] 64 bytes from h: icmp_seq=1 ttl=5 time=9.1 ms\n\
     [1700000002.1] 64 bytes from h: icmp_seq=3 ttl=5 time=12 ms\n3 packets transmitted, 2 received, 33% packet loss, time 2003ms\n",
    "Pinging h with 32 bytes of data:\nReply from h: bytes=32 time<1ms TTL=5\nRequest timed out.\n    Packets: Sent = 2, Received = 1, Lost = 1 (50% loss),\n",
    "0\n3\n3\n12\n",
    "Application,ProcessID,FrameType,TimeInQPC,MsBetweenPresents\ng,1,AMD AFMF,100000,10\ng,1,Application,200000,10\ng,1,Application,400000,20\n",
    "** Graphics info for pid 7 [g] **\nWindow: w\nTotal frames rendered: 9\n---PROFILEDATA---\nFlags,IntendedVsync,Vsync,\n\
     1,1000000000,1,\n0,1016000000,1,\n0,1032000000,1,\n0,1080000000,1,\n---PROFILEDATA---\n",
    "16666666\n0 0 0\n1 1000000000 1\n1 1016000000 1\n\n16666666\n1 1016000000 1\n1 1049000000 1\n1 9223372036854775807 1\n",
    "EVENTS,FrameTime\n,10\nx,20,7\nEVENTS,FrameTime,A/B\n[HasHeaderRowAtEnd],1,[captureduration],0.03\n",
    "Frame, Time (ms)\n1, 0.0\n2, 16.0\n4, 50.0\n5, 66.5\n",
    "frame;time;dt\n1;10:00:00.000;16,5\n2;10:00:00.020;20\n3;10:00:00.036;16\n",
    "10:00:00 PING h (::1) 56 data bytes\n10:00:01 64 字节 ::1: icmp_seq=1 ttl=5 时间=9.1 毫秒\n\
     10:00:02 64 字节 ::1: icmp_seq=2 ttl=5 时间=9 毫秒 (错误)\n3 个包， 1 个包, 66% 包, 2003 毫秒\nrtt = 9/9/9/0 ms\n",
    "a : [0], 64 bytes, 21.0 ms (21.0 avg, 0% loss)\nb : [0], timed out\na : xmt/rcv/%loss = 2/1/50%\nb : - 25.0\n",
    "{\"bytes\": 64, \"host\": \"::1\", \"seq\": 1, \"time\": \"0.5\"}\n{\"host\": \"h\", \"transmitted\": 2, \"received\": 1, \"time\": 1000}\n",
    r#"{"config":{"params":{"interval":20000000}},"stats":{"packets_sent":3,"server_packets_received":2},"round_trips":[
     {"seqno":0,"lost":"false","delay":{"rtt":40000000,"send":30000000,"receive":10000000}},{"lost":"true_up"},{"lost":"true"}]}"#,
    "10:00:01 frame 1 hash=0x1F p=(1, 2)\nframe 2 hash=0x20\n\x0cframe 1 hash=0x1F p=(1, 2)\nframe 2 hash=0\nframe 1 hash=0x1F p=(1, 2)\n\
     frame 2 hash=0x20\n\x0c1:0x1F\n2:0x21\n",
    "State at frame 7\nRandom: 1\nUnits:\n\t4 tank (9)\n\t\thp: 2\n\x0cState at frame 7\nRandom: 1\nUnits:\n- id: 4\n  pos 1 2\n",
    "{\n \"tick\": 7,\n \"a\": [1]\n}\n\x0c{\"frames\":[{\"tick\":7,\"a\":[1]},{\"tick\":8}]}\x0c[\n{\"turn\":7,\"a\":[2]}\n]\n",
    "tick,x,y,time\n1,1.5,2,9\n2,2.5,3,9\n\x0cFrame;x;y;time\n1;\"1,5\";2;8\n2;2,6;4;8\n",
    "{\"tick\":0,\"u\":[{\"x\":1e3}],\"draws\":1}\n{\"tick\":1,\"u\":[NaN],\"draws\":2}\n\x0ctick\tu[0].x\tdraws\n0\t1000\t1\n1\t0x1p3\t3\n",
];

pub fn log_seeds() -> Vec<Vec<u8>> {
    LOGS.iter().map(|log| log.as_bytes().to_vec()).collect()
}
