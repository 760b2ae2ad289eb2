package dev.varve.replication.replica.budget;

/** Paces bytes that can wait. Thread-safe. */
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

    /** May run into debt, which is paid off before there is room again. */
    void spend(int bytes);
}
