//! What to tell a user whose system has refused the network.

use std::io::ErrorKind;

/// For the platforms that ask the user before an app may reach the local network.
pub fn local_network_remedy(platform: &str) -> Option<&'static str> {
    match platform {
        "ios" => Some("allow stepgauge under Settings > Privacy & Security > Local Network"),
        "macos" => Some(
            "allow stepgauge, or its terminal, under System Settings > Privacy & Security > Local Network",
        ),
        _ => None,
    }
}

/// If this is how `platform` reports a refused permission.
pub fn permission_remedy(platform: &str, error: ErrorKind) -> Option<String> {
    let remedy = match (platform, error) {
        ("android", ErrorKind::PermissionDenied) => {
            "allow network access and nearby devices under Settings > Apps > stepgauge, and turn off any VPN that blocks it"
        }
        ("windows", ErrorKind::PermissionDenied) => "allow stepgauge through the firewall",
        // Apple reports a refusal as "no route to host", so it cannot be told from a wrong address.
        (_, ErrorKind::PermissionDenied | ErrorKind::HostUnreachable) => local_network_remedy(platform)?,
        _ => return None,
    };
    Some(format!("the system may have refused stepgauge the network: {remedy}"))
}
