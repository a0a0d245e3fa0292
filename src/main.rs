fn main() -> std::process::ExitCode {
    stepgauge::main()
}
