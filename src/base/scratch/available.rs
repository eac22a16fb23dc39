//! How much more memory this process can take before the system swaps, refuses or kills it.

use std::path::Path;

/// What is assumed where the system does not say.
const ASSUMED: u64 = 2 << 30;

/// The least, in bytes, of what the machine has free or can reclaim, what each control group around
/// the process has left, and what its own limits leave. Only Linux and Android say; elsewhere it is 2 GiB.
pub fn available_memory() -> u64 {
    available(&|path| std::fs::read_to_string(path).ok()).unwrap_or(ASSUMED)
}

type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// The number that follows `name` at the start of a line. A word such as "max" is no number, and no limit.
fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn available(read: Read<'_>) -> Option<u64> {
    let number = |path: &str, name: &str| field(&read(path.as_ref())?, name);
    let machine = number("/proc/meminfo", "MemAvailable:").map(|kibibytes| kibibytes << 10);
    let own = [("Max address space", "VmSize:"), ("Max data size", "VmData:")].map(|(limit, used)| {
        Some(number("/proc/self/limits", limit)?.saturating_sub(number("/proc/self/status", used)? << 10))
    });
    let groups = read("/proc/self/cgroup".as_ref()).unwrap_or_default();
    machine
        .into_iter()
        .chain(own.into_iter().flatten())
        .chain(groups.lines().filter_map(|line| group(line, read)))
        .min()
}

/// What the group on one line of `/proc/self/cgroup`, and those above it, have left. In a container
/// the group itself is often mounted as the root, which the walk upwards reaches too.
fn group(line: &str, read: Read<'_>) -> Option<u64> {
    let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
    let (root, limits, usage, cache) = match controllers {
        "" => ("/sys/fs/cgroup", &["memory.max", "memory.high"][..], "memory.current", ""),
        _ if controllers.split(',').any(|name| name == "memory") => {
            ("/sys/fs/cgroup/memory", &["memory.limit_in_bytes"][..], "memory.usage_in_bytes", "total_")
        }
        _ => return None,
    };
    let left = |folder: &Path| {
        let number = |file: &str, name: &str| field(&read(&Path::new(root).join(folder).join(file))?, name);
        let limit = limits.iter().filter_map(|file| number(file, "")).min()?;
        // Cached files count as used, but give way.
        let cached = ["inactive_file ", "active_file "].map(|name| number("memory.stat", &format!("{cache}{name}")));
        let used = number(usage, "").unwrap_or(0).saturating_sub(cached.into_iter().flatten().sum());
        Some(limit.saturating_sub(used))
    };
    Path::new(path.trim_start_matches('/')).ancestors().filter_map(left).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(files: &[(&str, &str)]) -> Option<u64> {
        let machine = [("/proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n")];
        available(&|path| files.iter().chain(&machine).find(|file| path == file.0).map(|file| file.1.into()))
    }

    #[test]
    fn the_tightest_limit_holds() {
        assert_eq!(available(&|_| None), None);
        assert_eq!(with(&[]), Some(8_192_000));
        let nested = [
            ("/proc/self/cgroup", "0::/jobs/one\n"),
            ("/sys/fs/cgroup/jobs/one/memory.max", "max\n"),
            ("/sys/fs/cgroup/jobs/memory.max", "5000\n"),
            ("/sys/fs/cgroup/jobs/memory.high", "4000\n"),
            ("/sys/fs/cgroup/jobs/memory.current", "3000\n"),
            ("/sys/fs/cgroup/jobs/memory.stat", "anon 1000\ninactive_file 1500\nactive_file 500\n"),
        ];
        assert_eq!(with(&nested[..2]), Some(8_192_000));
        assert_eq!(with(&nested), Some(3000));
        let container = [
            ("/proc/self/cgroup", "5:cpu:/\n4:blkio,memory:/docker/abc\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"),
            ("/sys/fs/cgroup/memory/memory.usage_in_bytes", "2000\n"),
            ("/sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 600\n"),
        ];
        assert_eq!(with(&container), Some(5600));
        let limited = [
            (
                "/proc/self/limits",
                "Max data size  unlimited  unlimited  bytes\nMax address space  9216  unlimited  bytes\n",
            ),
            ("/proc/self/status", "VmSize:\t 4 kB\nVmData:\t 2 kB\n"),
        ];
        assert_eq!(with(&limited), Some(5120));
    }
}
