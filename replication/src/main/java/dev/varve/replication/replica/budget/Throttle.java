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

    /** May exceed the limit. There is then no room until the excess has been paid off. */
    void spend(int bytes);
}
