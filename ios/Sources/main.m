#import <UIKit/UIKit.h>
#import <sys/utsname.h>

#import "DisplayThread.h"
#import "SceneDelegate.h"
#import "shell.h"

static void report_power(void) {
    NSProcessInfo *process = NSProcessInfo.processInfo;
    stepgauge_shell_set_power((int32_t)process.thermalState, process.lowPowerModeEnabled);
}

static void watch_power(void) {
    // The system tells of a change of heat only after the state has been read once.
    report_power();
    for (NSNotificationName name in
         @[ NSProcessInfoThermalStateDidChangeNotification, NSProcessInfoPowerStateDidChangeNotification ]) {
        // The power notification can be posted while the lock of that state is held, so it is read later.
        [NSNotificationCenter.defaultCenter addObserverForName:name
                                                        object:nil
                                                         queue:nil
                                                    usingBlock:^(__unused NSNotification *note) {
                                                        dispatch_async(dispatch_get_main_queue(), ^{ report_power(); });
                                                    }];
    }
}

static NSString *model(void) {
    struct utsname system;
    uname(&system);
    NSOperatingSystemVersion version = NSProcessInfo.processInfo.operatingSystemVersion;
    return [NSString stringWithFormat:@"%s, iOS %ld.%ld", TARGET_OS_SIMULATOR ? "Simulator" : system.machine,
                                      (long)version.majorVersion, (long)version.minorVersion];
}

static void view_made(void *view) {
    [SceneDelegate adoptView:(__bridge UIView *)view];
}

int main(int argc, char *argv[]) {
    @autoreleasepool {
        for (int index = 1; index + 1 < argc; index++) {
            if (strcmp(argv[index], "--join") == 0) {
                stepgauge_shell_open_link(argv[index + 1]);
            }
        }
        watch_power();
        [[DisplayThread new] start];
        NSString *documents = NSSearchPathForDirectoriesInDomains(NSDocumentDirectory, NSUserDomainMask, YES).firstObject;
        stepgauge_shell_main(model().UTF8String, documents.fileSystemRepresentation, view_made);
    }
    // It returns only if the app could not start.
    return 2;
}
