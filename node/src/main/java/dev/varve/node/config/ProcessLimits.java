package dev.varve.node.config;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/** What the process may use, from which several limits follow. */
public final class ProcessLimits {
    private static final int REPLICA_BYTES = 16 << 10;

    private ProcessLimits() {}

    public static long fileLimit() {
        return ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                ? unix.getMaxFileDescriptorCount()
                : 1024;
    }

    /** What decoded requests, groups and producers may each take of the heap. */
    public static long heapShare() {
        return Runtime.getRuntime().maxMemory() / 8;
    }

    /** Half of the heap. */
    public static int maxReplicas() {
        return (int) Math.min(Integer.MAX_VALUE, Runtime.getRuntime().maxMemory() / 2 / REPLICA_BYTES);
    }
}
