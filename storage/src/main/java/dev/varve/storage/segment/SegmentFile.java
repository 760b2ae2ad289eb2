package dev.varve.storage.segment;

import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Pattern;

/** The files of a segment, each named by the base offset in 20 digits. */
public enum SegmentFile {
    // The log is first, so that an interrupted deletion leaves only files that mean nothing alone.
    LOG(".log"),
    OFFSET_INDEX(".index"),
    TIME_INDEX(".timeindex"),
    SIDECAR(".facts");

    private static final int DIGITS = 20;
    private static final Pattern BASE_OFFSET = Pattern.compile("0[0-8][0-9]{18}");

    private final String suffix;

    SegmentFile(String suffix) {
        this.suffix = suffix;
    }

    public String suffix() {
        return suffix;
    }

    public Path in(Path directory, long baseOffset) {
        String digits = Long.toString(baseOffset);
        return directory.resolve("0".repeat(DIGITS - digits.length()) + digits + suffix);
    }

    public Optional<Long> baseOffsetOf(String name) {
        boolean matches = name.length() == DIGITS + suffix.length()
                && name.endsWith(suffix)
                && BASE_OFFSET.matcher(name).lookingAt();
        return matches ? Optional.of(Long.parseLong(name.substring(0, DIGITS))) : Optional.empty();
    }
}
