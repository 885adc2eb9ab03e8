/* How a call that creates, grows or loads an object ended. No other call can fail. */
#ifndef DN_STATUS_H
#define DN_STATUS_H

typedef enum dn_status {
    DN_OK = 0,
    DN_NO_MEMORY, /* the system refused memory */
    DN_TOO_LARGE, /* the object would pass a stated limit */
    DN_CORRUPT,   /* saved state is cut short or inconsistent */
} dn_status;

#endif
