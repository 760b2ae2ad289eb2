package dev.varve.replication.replica.budget;

/** Limits the rate of background traffic, like Kafka's replication quota. Thread-safe. */
public interface Throttle {
    Throttle NONE = new Throttle() {
        @Override
        public boolean hasRoom() {
            return true;
        }

        @Override
        public void spend(int bytes) {}
    };

    boolean hasRoom();

    /** May exceed the limit. There is then no room until the excess has been paid off. Negative bytes are a refund. */
    void spend(int bytes);

    /** How much to copy at a time, up to what is wanted. */
    default int stepBytes(int wanted) {
        return wanted;
    }
}
