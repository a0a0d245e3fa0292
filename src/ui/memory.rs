//! What the app keeps for its next start, beside the window's size and place, which eframe keeps.

use super::app::App;
use eframe::Storage;
use eframe::egui::Context;

const THEME: &str = "theme";
/// Its address, and never its code.
const LAST_HOST: &str = "last_host";

pub fn recall(storage: &dyn Storage, ctx: &Context, app: &mut App) {
    eframe::get_value::<eframe::egui::ThemePreference>(storage, THEME).inspect(|&theme| ctx.set_theme(theme));
    let remembered = storage.get_string(LAST_HOST).filter(|_| app.last_host.is_none());
    app.last_host = app.last_host.take().or(remembered);
    app.last_host.clone().into_iter().for_each(|address| app.forms.fill_in(address));
}

pub fn keep(storage: &mut dyn Storage, ctx: &Context, app: &App) {
    eframe::set_value(storage, THEME, &ctx.options(|options| options.theme_preference));
    app.last_host.clone().into_iter().for_each(|address| storage.set_string(LAST_HOST, address));
}
