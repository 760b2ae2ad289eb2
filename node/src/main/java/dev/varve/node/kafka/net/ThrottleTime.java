package dev.varve.node.kafka.net;

import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;

/** Sets {@code throttle_time_ms}, for which Kafka's response classes have no common interface. */
final class ThrottleTime {

    private ThrottleTime() {}

    /** A version that lacks the field is returned as it is. */
    static ApiMessage set(ApiMessage response, short version, int throttleMs) {
        if (ApiKeys.forId(response.apiKey())
                        .messageType
                        .responseSchemas()[version]
                        .get("throttle_time_ms")
                == null) {
            return response;
        }
        if (response instanceof FetchResponseData fetch) {
            return fetch.setThrottleTimeMs(throttleMs); // Its records cannot be copied.
        }
        try {
            // A handler may give one response to many clients.
            ApiMessage own = (ApiMessage) response.duplicate();
            own.getClass().getMethod("setThrottleTimeMs", int.class).invoke(own, throttleMs);
            return own;
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("every response with that field has its setter", e);
        }
    }
}
