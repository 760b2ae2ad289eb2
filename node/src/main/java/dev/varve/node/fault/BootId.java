package dev.varve.node.fault;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.UUID;

/** A text that is different whenever a data directory's page cache may have been lost. */
public final class BootId {
    private static final Path KERNELS = Path.of("/proc/sys/kernel/random/boot_id");
    private static final String POWER_CUT_FILE = "varve.power-cut";

    /** Where the kernel has none, every start counts as a reboot. */
    private static final String THIS_PROCESS = UUID.randomUUID().toString();

    private BootId() {}

    /** An injected power cut counts even if the node has been started without faults since. */
    public static String of(Path directory) throws IOException {
        Path powerCut = directory.resolve(POWER_CUT_FILE);
        String kernels = Files.isReadable(KERNELS) ? new String(Files.readAllBytes(KERNELS), ISO_8859_1).strip() : "";
        return (kernels.isEmpty() ? THIS_PROCESS : kernels)
                + (Files.exists(powerCut) ? "+" + Arrays.hashCode(Files.readAllBytes(powerCut)) : "");
    }

    static void simulateReboot(Path directory) throws IOException {
        Files.writeString(directory.resolve(POWER_CUT_FILE), UUID.randomUUID() + "\n");
    }
}
