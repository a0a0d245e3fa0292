//! The page that sets up a run: a template to start from, a form for the rest, and the ways to run it.

use super::action::Action;
use super::templates::{self, TEMPLATES, Template};
use super::{feed, forms, setup_fields, setup_link, theme};
use crate::formats::profile::{Profile, ProfileError, Source};
use crate::run::live::DEFAULT_PORT;
use eframe::egui::{ComboBox, Frame, Margin, Panel, ScrollArea, Ui};

/// The template that the form has at first.
const FIRST_TEMPLATE: &str = "pair";

/// The state of the set-up form. It is kept when the page closes, so that a run can be changed and started again.
pub struct SetupForm {
    profile: Profile,
    /// The template that the form was filled from, if it was.
    template: Option<&'static Template>,
    /// The address and port to host on.
    pub host_address: String,
    /// The path typed for filling the form from a file.
    file: String,
    /// Why the form could not be filled from that file, or why its profile cannot be run.
    problem: Option<String>,
}

impl Default for SetupForm {
    fn default() -> Self {
        let template =
            TEMPLATES.iter().find(|template| template.key == FIRST_TEMPLATE).unwrap_or(&TEMPLATES[0]);
        Self {
            profile: template.profile.clone(),
            template: Some(template),
            host_address: format!("0.0.0.0:{DEFAULT_PORT}"),
            file: String::new(),
            problem: None,
        }
    }
}

impl SetupForm {
    /// Draws the page in the remaining space, and returns the action that the user asked for.
    pub fn show(&mut self, ui: &mut Ui, is_narrow: bool) -> Option<Action> {
        let before = self.profile.clone();
        if !is_narrow {
            Panel::left("templates").exact_size(290.0).resizable(false).frame(Frame::new()).show(ui, |ui| {
                ScrollArea::vertical().auto_shrink(false).show(ui, |ui| self.template_list(ui));
            });
        }
        let frame = Frame::new().inner_margin(Margin::symmetric(if is_narrow { 0 } else { 12 }, 4));
        let action =
            Panel::bottom("start").resizable(false).frame(frame).show(ui, |ui| self.buttons(ui)).inner;
        ScrollArea::vertical()
            .auto_shrink(false)
            .show(ui, |ui| frame.show(ui, |ui| self.fields(ui, is_narrow)));
        if self.profile != before {
            self.problem = self.checked().err().map(|error| error.to_string());
            self.rename_if_changed(&before);
        }
        action
    }

    /// Replaces a template's name once the form no longer matches it, since "Two devices" could be three by now.
    fn rename_if_changed(&mut self, before: &Profile) {
        let was_the_template = self.template.is_some_and(|template| template.profile == *before);
        if was_the_template && self.profile.name == before.name {
            self.profile.name = Some("My set-up".into());
        }
    }

    /// Fills the form with a profile that is being run from another page, so that the next run starts from it.
    pub fn adopt(&mut self, profile: &Profile) {
        if !self.checked().is_ok_and(|own| own == *profile) {
            self.profile = profile.clone();
            self.template = None;
            self.problem = None;
        }
    }

    /// The form's profile, after the checks that a file gets.
    fn checked(&self) -> Result<Profile, ProfileError> {
        Source::of("The set-up", &self.profile).parse(&[])
    }

    fn template_list(&mut self, ui: &mut Ui) {
        if let Some(template) = templates::list(ui, self.template.map(|template| template.key)) {
            self.profile = template.profile.clone();
            self.template = Some(template);
        }
    }

    fn fields(&mut self, ui: &mut Ui, is_narrow: bool) {
        ui.set_max_width(ui.available_width().min(720.0));
        if is_narrow {
            let title = self.template.map_or("Choose a template", |template| &template.title);
            let list = ComboBox::from_id_salt("template")
                .selected_text(title)
                .width(ui.available_width())
                .height(420.0);
            list.truncate().show_ui(ui, |ui| self.template_list(ui));
        }
        // This always takes a line, so that the fields do not move when the first of them is changed.
        ui.label(theme::faint(match self.template {
            Some(template) if template.profile == self.profile => template.description.clone(),
            Some(template) => format!("Changed from the template \"{}\".", template.title),
            None => "Not from a template.".into(),
        }));
        setup_fields::run(ui, &mut self.profile);
        theme::section(ui, "Peers, each with its pacer");
        setup_fields::peers(ui, &mut self.profile);
        theme::section(ui, "Link");
        setup_link::show(ui, &mut self.profile);
        theme::section(ui, "Planted faults");
        setup_fields::faults(ui, &mut self.profile);
        theme::section(ui, "Hosting and files");
        forms::field(ui, "Host on", &mut self.host_address, "address:port");
        if forms::field(
            ui,
            "Fill in the form from a profile",
            &mut self.file,
            "the path of a TOML file, and Enter",
        ) {
            match feed::load_profile(forms::path(&self.file)) {
                Ok(profile) => (self.profile, self.template) = (profile, None),
                Err(error) => self.problem = Some(error.to_string()),
            }
        }
    }

    fn buttons(&self, ui: &mut Ui) -> Option<Action> {
        type Start = (&'static str, &'static str, fn(Box<Profile>) -> Action);
        let starts: [Start; 4] = [
            (
                "Simulate",
                "Run it in virtual time, at once. With no length, it runs for 60 s.",
                Action::Simulate,
            ),
            ("Run here", "Run it live, with all its peers on this device", Action::RunOnLoopback),
            ("Host", "Wait for other devices to join, and run it with them", Action::Host),
            ("Save profile", "Write it as a TOML file", Action::SaveProfile),
        ];
        if let Some(problem) = &self.problem {
            theme::error(ui, problem);
        }
        let mut action = None;
        ui.horizontal_wrapped(|ui| {
            for (label, meaning, start) in starts {
                if ui.add(theme::main_button(ui, label)).on_hover_text(meaning).clicked() {
                    action = self.checked().ok().map(|profile| start(Box::new(profile)));
                }
            }
        });
        action
    }
}
