#include "app.h"
#include "system.h"

int main(void) {
    app_init();
    for (;;) {
        if (!app_step()) {
            system_sleep();
        }
    }
}
