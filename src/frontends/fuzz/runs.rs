//! The runs that the fuzz targets make their seed inputs from.

use crate::formats::profile::Profile;

/// Returns the profiles of six short runs, which together produce every kind of event.
pub fn short_runs() -> [Profile; 6] {
    let peers = "peer = [{ commands_at = [0, 1], work = '1ms' }, \
        { commands_at = [1], start = '130ms', pacer = 'vsync' }";
    let set = "{ at = '50ms', kind = 'set', settings = { delay_ticks = 2, interval = '70ms' }, \
        link = { loss = '9%' } }";
    let freeze = "{ at = '200ms', kind = 'freeze', for = '150ms', peer = 'b' }";
    [
        format!(
            "settings = {{ interval = '100ms', delay_ticks = 1, check_ticks = 2, history_ticks = 2 }}\n\
            {peers}]\nfault = [{{ kind = 'extra-draw', tick = 3 }}]"
        ),
        format!(
            "settings = {{ interval = '100ms', delay_ticks = 1, history_ticks = 1, \
            protocol = 'classic', check_ticks = 1 }}\n\
            {peers}]\nevent = [{set}]"
        ),
        format!(
            "settings = {{ interval = '100ms', delay_ticks = 1, history_ticks = 1 }}\n\
            {peers}, {{}}]\nevent = [{set}, {freeze}, {{ at = '400ms', kind = 'disconnect', peer = 'c' }}]"
        ),
        format!(
            "settings = {{ interval = '100ms', protocol = 'server', buffer_ticks = 1, history_ticks = 1 }}\n\
            {peers}]\nevent = [{set}, {freeze}]"
        ),
        format!("settings = {{ interval = '100ms', delay_ticks = 1, history_ticks = 1, transport = 'kcp' }}\n{peers}]"),
        format!(
            "settings = {{ interval = '100ms', protocol = 'rollback', delay_ticks = 0, window_ticks = 2, history_ticks = 1 }}\n\
            {peers}]\nevent = [{set}]\npopulation = [{{ share = '100%', link = {{ delay = '5ms' }}, work = '1ms' }}]"
        ),
    ]
    .map(|keys| {
        let text = format!("duration = '800ms'\nlink.delay = '20ms'\n{keys}");
        Profile::from_toml(&text).expect("it is valid")
    })
}
