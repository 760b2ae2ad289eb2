package dev.varve.storage.retention;

/** {@code retention.min.ms}, with what the disk budget makes of it on one replica. Records that are this old may go early. */
public record BudgetConsent(long minMs, BudgetRequest request) {
    public static final BudgetConsent NONE = after(RetentionPolicy.NO_LIMIT);

    public static BudgetConsent after(long minMs) {
        return new BudgetConsent(minMs, BudgetRequest.NONE);
    }

    public BudgetConsent with(BudgetRequest newRequest) {
        return isGiven() ? new BudgetConsent(minMs, newRequest) : this;
    }

    public boolean isGiven() {
        return minMs != RetentionPolicy.NO_LIMIT;
    }

    /** When a record may first go. Its timestamp plays no part, so that none can cost it its minimum. */
    public long beginsAtMs(long arrivalMs) {
        return isGiven() ? SaturatingTime.plus(arrivalMs, minMs) : SaturatingTime.NEVER;
    }
}
