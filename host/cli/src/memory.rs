//! Keeps a long-lived process's memory from creeping up.

/// Does without huge pages from here on. With them, one live byte keeps 2 MiB resident.
pub fn use_small_pages() {
    #[cfg(target_os = "linux")]
    if let Err(error) = nix::sys::prctl::set_thp_disable(true) {
        tracing::debug!("huge pages stay on: {error}");
    }
    // The allocator has to be told too, or it goes on giving memory back only in whole huge pages.
    // SAFETY: this takes no pointer, and stores the option atomically.
    #[expect(unsafe_code, reason = "mimalloc's options have no safe interface")]
    unsafe {
        libmimalloc_sys::mi_option_disable(libmimalloc_sys::mi_option_allow_thp);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[global_allocator]
    static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

    fn resident_mib() -> usize {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.split_whitespace().next().unwrap().parse::<usize>().unwrap() >> 10
    }

    #[test]
    fn memory_between_live_blocks_is_given_back() {
        super::use_small_pages();
        let mut blocks: Vec<_> = (0..256).map(|_| Some(vec![1_u8; 900 << 10])).collect();
        let full = resident_mib();
        for block in blocks.iter_mut().step_by(2) {
            *block = None;
        }
        // SAFETY: this takes no pointer, and may be called at any time.
        #[expect(unsafe_code, reason = "mimalloc would otherwise wait before it gives memory back")]
        unsafe {
            libmimalloc_sys::mi_collect(true);
        }
        let left = resident_mib();
        assert!(left + 80 < full, "{left} of {full} MiB are left after 112 were freed");
    }
}
