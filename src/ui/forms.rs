//! The Host, Join and Open pages.

use super::feed::{self, Opening};
use super::{phone, theme};
use crate::live::{self, Code, DEFAULT_PORT, Link, Plan, Port};
use crate::profile::{BUILT_IN, Profile};
use crate::settings::Change;
use eframe::egui::{Align2, Key, Response, StrokeKind, TextEdit, Ui};
use std::error::Error;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Page {
    Host,
    Join,
    Open,
    Compare,
    Probe,
}

/// Phones have no file dialog.
pub const CAN_BROWSE: bool = cfg!(not(any(target_os = "android", target_os = "ios")));

/// What a page asks for.
pub enum Wish {
    Host,
    Join,
    Open(Vec<PathBuf>),
    Compare(Vec<PathBuf>),
    /// For files to open or, on the Compare page, to add.
    Browse,
    /// The run on screen, or one segment of it, under this name.
    SaveProfile(String, Option<usize>),
    SaveHtml(String),
    Recommend,
    Replay,
    Shrink,
    Change(Change),
    Simulate(Box<Profile>),
    /// On loopback.
    Run(Box<Profile>),
}

/// What has been typed. It outlives the pages, so that a mistake can be mended.
pub struct Forms {
    profile: String,
    listen: String,
    address: String,
    code: String,
    name: String,
    watch: bool,
    /// Whether the keypad types into the code, and not the address.
    keys_to_code: bool,
    file: String,
}

impl Default for Forms {
    fn default() -> Self {
        let (address, code, name, file) = Default::default();
        Self {
            profile: "pair".into(),
            listen: format!("0.0.0.0:{DEFAULT_PORT}"),
            address,
            code,
            name,
            watch: false,
            keys_to_code: false,
            file,
        }
    }
}

/// Says whether Enter was pressed in it.
pub fn field(ui: &mut Ui, label: &str, text: &mut String, hint: &str) -> bool {
    is_entered(&text_box(ui, label, text, hint))
}

fn is_entered(response: &Response) -> bool {
    response.lost_focus() && response.ctx.input(|input| input.key_pressed(Key::Enter))
}

fn text_box(ui: &mut Ui, label: &str, text: &mut String, hint: &str) -> Response {
    ui.add_space(4.0);
    let label = ui.label(label);
    let edit = TextEdit::singleline(text).hint_text(hint).align(Align2::LEFT_CENTER);
    ui.add_sized([ui.available_width(), ui.spacing().interact_size.y.max(24.0)], edit).labelled_by(label.id)
}

/// The name that was clicked.
fn built_in_profiles(ui: &mut Ui, chosen: &str) -> Option<&'static str> {
    ui.horizontal_wrapped(|ui| {
        let mut clicked = BUILT_IN
            .iter()
            .filter(|(name, _)| ui.add(eframe::egui::Button::new(*name).selected(*name == chosen)).clicked());
        clicked.by_ref().last().map(|profile| profile.0)
    })
    .inner
}

/// A path as it is pasted, perhaps in quotes.
pub fn path(text: &str) -> &Path {
    Path::new(text.trim().trim_matches(['"', '\'']))
}

impl Forms {
    pub fn show(&mut self, ui: &mut Ui, page: Page, touch: bool) -> Option<Wish> {
        let (entered, button, wish) = match page {
            Page::Host => {
                ui.heading("Host a run");
                let entered = field(ui, "Profile", &mut self.profile, "a built-in name, or a TOML file");
                built_in_profiles(ui, &self.profile).inspect(|name| self.profile = (*name).into());
                ui.label(theme::faint(
                    "\"pair\" measures two devices as they are. The others add an emulated link \
                     or device to the real ones.",
                ));
                (
                    entered | field(ui, "Listen on", &mut self.listen, "address:port"),
                    "Start hosting",
                    Wish::Host,
                )
            }
            Page::Join => {
                ui.heading("Join a host");
                let mut entered = self.address_and_code(ui, touch);
                entered |= field(ui, "Play as", &mut self.name, "the first free peer");
                ui.checkbox(&mut self.watch, "Only watch and tune");
                (entered, "Connect", Wish::Join)
            }
            Page::Compare | Page::Probe => return None,
            Page::Open => {
                ui.heading("Open a capture or a profile");
                ui.label(theme::faint(
                    "A profile runs here, with all its peers on loopback. These are built in:",
                ));
                if let Some(name) = built_in_profiles(ui, "") {
                    return Some(Wish::Open(vec![name.into()]));
                }
                let entered = field(ui, "File", &mut self.file, "a path; or drop a file on this window");
                if CAN_BROWSE && ui.button("Browse...").clicked() {
                    return Some(Wish::Browse);
                }
                (entered, "Open the file", Wish::Open(vec![path(&self.file).into()]))
            }
        };
        ui.add_space(8.0);
        (ui.button(button).clicked() || entered).then_some(wish)
    }

    fn address_and_code(&mut self, ui: &mut Ui, touch: bool) -> bool {
        let address =
            text_box(ui, "Host's address", &mut self.address, "192.168.1.20, or the link in its QR code");
        let code = text_box(ui, "Code", &mut self.code, "six digits");
        if touch {
            self.keys_to_code = code.has_focus() || (self.keys_to_code && !address.has_focus());
            let (chosen, text) =
                if self.keys_to_code { (&code, &mut self.code) } else { (&address, &mut self.address) };
            ui.painter().rect_stroke(chosen.rect, 2.0, ui.visuals().selection.stroke, StrokeKind::Inside);
            self.keys_to_code ^= phone::keypad(ui, text);
        }
        is_entered(&address) || is_entered(&code)
    }

    /// `free_port` is called once the rest is known to be right, since it may end the run on screen.
    pub fn host(&self, free_port: impl FnOnce()) -> Result<Opening, Box<dyn Error>> {
        let (profile, listen) =
            (feed::load_profile(path(&self.profile))?, live::resolve_listen(&self.listen)?);
        let port = Port::open(listen).or_else(|_| {
            free_port();
            Port::open(listen)
        })?;
        Ok(Opening::Run(Box::new(Plan::Host { profile, port, code: Code::random()?, wait: None }), None))
    }

    /// What the Join page holds. A link in its address has the last word.
    pub fn link(&self) -> Result<Link, Box<dyn Error>> {
        let link = Link::parse(&self.address)?;
        Ok(Link {
            code: Some(link.code.map_or_else(|| Code::parse(&self.code), Ok)?),
            name: link.name.or(Some(self.name.trim().to_owned()).filter(|name| !name.is_empty())),
            watch: link.watch || self.watch,
            ..link
        })
    }

    pub fn fill_in(&mut self, link: String) {
        (self.address, self.code, self.name, self.watch) = (link, String::new(), String::new(), false);
    }
}

/// Asks for files with the system's dialog, and waits for the answer.
#[cfg(not(any(target_os = "android", target_os = "ios")))]
pub fn browse(folder: &Path) -> Option<Vec<PathBuf>> {
    rfd::FileDialog::new().set_directory(folder).pick_files()
}

/// Phones have no such dialog, and are not offered the button.
#[cfg(any(target_os = "android", target_os = "ios"))]
pub fn browse(_: &Path) -> Option<Vec<PathBuf>> {
    None
}
