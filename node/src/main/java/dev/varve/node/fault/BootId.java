package dev.varve.node.fault;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.UUID;

/**
 * An id that changes whenever a data directory's unsynced writes may have been lost: at a reboot, or an injected power
 * cut.
 */
public final class BootId {
    private static final Path KERNELS = Path.of("/proc/sys/kernel/random/boot_id");
    private static final String POWER_CUT_FILE = "varve.power-cut";

    /** If the kernel has no boot id, every start of the process counts as a reboot. */
    private static final String THIS_PROCESS = UUID.randomUUID().toString();

    private BootId() {}

    /** An injected power cut changes the id even if the node is then started without {@code faults.enable}. */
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
