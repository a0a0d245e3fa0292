//! Between Host or Join and the first tick.

use super::theme;
use crate::live::{Invitation, Seat};
use crate::units::text::printable;
use eframe::egui::{Color32, Mesh, Rect, RichText, Sense, Ui, Vec2, vec2};

pub fn waiting(ui: &mut Ui, seats: &[Seat]) {
    ui.heading("Waiting for every peer to join");
    for (peer, seat) in seats.iter().enumerate() {
        let state = if seat.taken { "here" } else { "not yet" };
        ui.label(RichText::new(format!("{}: {state}", printable(&seat.name))).color(theme::colour(peer)));
    }
    ui.add_space(8.0);
}

pub fn invitation(ui: &mut Ui, invitation: &Invitation) {
    ui.label(theme::faint("Code"));
    ui.label(
        RichText::new(invitation.code.to_string()).monospace().size(32.0).color(theme::palette().strong),
    );
    ui.label(theme::faint("Address"));
    for address in &invitation.addresses {
        ui.label(RichText::new(address.to_string()).monospace().size(17.0));
    }
    ui.add_space(8.0);
    qr_code(ui, &invitation.qr_code());
}

fn qr_code(ui: &mut Ui, rows: &[Vec<bool>]) {
    let module = (ui.available_width().min(230.0) / rows.len() as f32).floor().max(1.0);
    let (area, _) = ui.allocate_exact_size(Vec2::splat(module * rows.len() as f32), Sense::hover());
    // One mesh, since separate rectangles would be smoothed at their edges and show seams.
    let mut mesh = Mesh::default();
    mesh.add_colored_rect(area, Color32::WHITE);
    for (y, row) in rows.iter().enumerate() {
        for (x, _) in row.iter().enumerate().filter(|(_, dark)| **dark) {
            mesh.add_colored_rect(
                Rect::from_min_size(area.min + vec2(x as f32, y as f32) * module, Vec2::splat(module)),
                Color32::BLACK,
            );
        }
    }
    ui.painter().add(mesh);
}
