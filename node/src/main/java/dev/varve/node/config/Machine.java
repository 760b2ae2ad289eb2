package dev.varve.node.config;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/** What the process may use, from which several limits follow. */
public final class Machine {
    private Machine() {}

    public static long fileLimit() {
        return ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                ? unix.getMaxFileDescriptorCount()
                : 1024;
    }

    /** What decoded requests, groups and producers may each take of the heap. */
    public static long heapShare() {
        return Runtime.getRuntime().maxMemory() / 8;
    }
}
