//! Whom to join, as a link says it: `stepgauge://ADDRESS?code=DIGITS&as=NAME&watch&retry=TIME&again&wifi-lock`.

use super::address::LINK_PREFIX;
use super::{Code, LiveError, Role};
use crate::units::{Span, text};
use percent_encoding::percent_decode_str;

/// Whom to join, and as what.
#[derive(Clone)]
pub struct Invite {
    pub address: String,
    pub code: Code,
    pub role: Role,
    /// How long to keep trying a host that does not answer.
    pub retry: Span,
}

/// A plain address is a link with nothing else in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Link {
    pub address: String,
    pub code: Option<Code>,
    pub name: Option<String>,
    pub watch: bool,
    pub retry: Option<Span>,
    /// Call the host again after each run.
    pub again: bool,
    pub wifi_lock: bool,
}

impl Link {
    pub fn parse(text: &str) -> Result<Self, LiveError> {
        let text = text.trim();
        let scheme = text.get(..LINK_PREFIX.len()).filter(|start| start.eq_ignore_ascii_case(LINK_PREFIX));
        let rest = &text[scheme.map_or(0, str::len)..];
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let mut link = Self { address: decode(address.trim_end_matches('/')), ..Self::default() };
        for part in query.split('&').filter(|part| !part.is_empty()) {
            let wrong = |problem: &str| LiveError::new(format!("the link's {part:?}: {problem}"));
            match part.split_once('=').map_or((part, None), |(key, value)| (key, Some(decode(value)))) {
                ("code", Some(digits)) => link.code = Some(Code::parse(&digits)?),
                ("as", Some(name)) => link.name = Some(name),
                ("retry", Some(time)) => {
                    link.retry = Some(text::span(&time).map_err(|problem| wrong(&problem))?)
                }
                ("watch", None) => link.watch = true,
                ("again", None) => link.again = true,
                ("wifi-lock", None) => link.wifi_lock = true,
                _ => {
                    return Err(wrong(
                        "it is not known; use code=DIGITS, as=NAME, retry=TIME, watch, again or wifi-lock",
                    ));
                }
            }
        }
        Ok(link)
    }

    /// `retry` holds unless the link has its own.
    pub fn invite(self, retry: Span) -> Result<Invite, LiveError> {
        let no_code = || LiveError::new("there is no code; give the six digits that the host shows");
        Ok(Invite {
            address: self.address,
            code: self.code.ok_or_else(no_code)?,
            role: if self.watch { Role::Watch } else { Role::Play(self.name) },
            retry: self.retry.unwrap_or(retry),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::live::Invitation;

    #[test]
    fn a_link_gives_back_what_the_host_showed_and_what_was_added() {
        let code = Code::parse("012 345").unwrap();
        let shown = Invitation::new("[::1]:7000".parse().unwrap(), code.clone()).link();
        let plain = Link { address: "[::1]:7000".into(), code: Some(code), ..Link::default() };
        assert_eq!(Link::parse(&shown).unwrap(), plain);
        assert_eq!(Link::parse(" STEPGAUGE://%5B::1%5D:7000/?code=012345& ").unwrap(), plain);
        let whole =
            Link::parse(&format!("{shown}&as=Ann%27s%20phone&retry=10m&again&wifi-lock&watch")).unwrap();
        let (name, retry) = (Some("Ann's phone".into()), Some(Span::secs(600)));
        assert_eq!(whole, Link { name, retry, watch: true, again: true, wifi_lock: true, ..plain });
    }

    #[test]
    fn a_wrong_part_is_named() {
        for (text, said) in [
            ("h?code=12345", "six digits"),
            ("h?code=123456&wach", "\"wach\": it is not known"),
            ("h?watch=no", "\"watch=no\""),
            ("h?retry=soon", "\"retry=soon\""),
            ("ééééééé", "no code"),
        ] {
            let error = Link::parse(text).and_then(|link| link.invite(Span::ZERO)).err().unwrap().to_string();
            assert!(error.contains(said), "{error}");
        }
    }
}
