#import "SceneDelegate.h"

#import "shell.h"

// Either may come first.
static UIWindow *ourWindow;
static __weak UIWindowScene *ourScene;

static void show_window(void) {
    UIWindowScene *scene = ourScene;
    if (ourWindow && scene) {
        ourWindow.windowScene = scene;
        ourWindow.frame = scene.coordinateSpace.bounds;
        [ourWindow makeKeyAndVisible];
    }
}

static void open_links(NSSet<UIOpenURLContext *> *contexts) {
    for (UIOpenURLContext *context in contexts) {
        stepgauge_shell_open_link(context.URL.absoluteString.UTF8String);
    }
}

@implementation SceneDelegate {
    NSNumber *_grace;
}

+ (void)adoptView:(UIView *)view {
    ourWindow = view.window;
    show_window();
}

- (void)scene:(UIScene *)scene willConnectToSession:(UISceneSession *)session options:(UISceneConnectionOptions *)options {
    ourScene = (UIWindowScene *)scene;
    show_window();
    open_links(options.URLContexts);
}

- (void)scene:(UIScene *)scene openURLContexts:(NSSet<UIOpenURLContext *> *)contexts {
    open_links(contexts);
}

- (void)sceneDidEnterBackground:(UIScene *)scene {
    stepgauge_shell_set_background(true);
    // This puts off being suspended, which can cost the sockets, and lets the other devices hear why the run pauses.
    [self endGrace];
    _grace = @([UIApplication.sharedApplication beginBackgroundTaskWithExpirationHandler:^{ [self endGrace]; }]);
}

- (void)sceneDidBecomeActive:(UIScene *)scene {
    UIApplication.sharedApplication.idleTimerDisabled = YES;
    stepgauge_shell_set_background(false);
    [self endGrace];
}

- (void)endGrace {
    if (_grace) {
        [UIApplication.sharedApplication endBackgroundTask:_grace.unsignedIntegerValue];
        _grace = nil;
    }
}

@end
