;;; dsh-search.el --- Search dsh conversations as you type  -*- lexical-binding: t -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "28.1"))

;;; Commentary:

;; `M-x dsh-search' lists DeepSeek Harness sessions while you type a query,
;; and opens the conversation around the hit that you choose.

;;; Code:

(require 'cl-lib)
(require 'hl-line)
(require 'jsonrpc)
(require 'subr-x)

(defgroup dsh-search nil "Search dsh conversations." :group 'tools)

(defcustom dsh-search-command '("dsh-search-server")
  "The server's program and its arguments."
  :type '(repeat string))

(defconst dsh-search--page 40)
(defconst dsh-search--stale-cursor -32801)
(defconst dsh-search--buffer "*dsh-search*")

;;;; The server

(defclass dsh-search--connection (jsonrpc-process-connection)
  ((last-id :accessor dsh-search--last-id)))

(cl-defmethod jsonrpc-connection-send :before ((server dsh-search--connection) &key id &allow-other-keys)
  "Note the ID of each request to SERVER, so that it can be cancelled."
  (when id (setf (dsh-search--last-id server) id)))

(defvar dsh-search--server nil)
(defvar dsh-search--pending nil "The id of the search whose reply is wanted.")
(defvar dsh-search--outdated nil "Whether the index changed since the last refresh.")

(defun dsh-search--server ()
  "Return the connection, starting the server if it is not running."
  (unless (and dsh-search--server (jsonrpc-running-p dsh-search--server))
    (unless (executable-find (car dsh-search-command))
      (user-error "Cannot find %s; install it, or set `dsh-search-command'" (car dsh-search-command)))
    (let ((server
           (apply #'make-instance 'dsh-search--connection
                  :name "dsh-search"
                  :notification-dispatcher #'dsh-search--on-notification
                  :process (lambda ()
                             (make-process :name "dsh-search" :command dsh-search-command
                                           :connection-type 'pipe :coding 'utf-8-emacs-unix :noquery t
                                           :stderr (get-buffer-create "*dsh-search stderr*")))
                  ;; Keep no log of the traffic.
                  (if (< emacs-major-version 30)
                      '(:events-buffer-scrollback-size 0)
                    '(:events-buffer-config (:size 0))))))
      ;; Emacs counts characters, which is what utf-32 offsets do.
      (jsonrpc-request server :initialize
                       `(:processId ,(emacs-pid) :capabilities (:general (:positionEncodings ["utf-32"])))
                       :timeout 60)
      (jsonrpc-notify server :initialized (make-hash-table))
      (setq dsh-search--server server dsh-search--pending nil)))
  dsh-search--server)

(defun dsh-search--on-notification (_server method params)
  "Act on the server's notification METHOD with PARAMS."
  (pcase method
    ('session/indexChanged (setq dsh-search--outdated t))
    ('window/showMessage (message "dsh-search: %s" (plist-get params :message)))))

(defun dsh-search--request-latest (method params on-success on-error)
  "Cancel the previous search, and send METHOD with PARAMS.
Call ON-SUCCESS or ON-ERROR, unless another search has begun by then."
  (let ((server (dsh-search--server)) id)
    (when dsh-search--pending
      (jsonrpc-notify server :$/cancelRequest `(:id ,dsh-search--pending)))
    (cl-flet ((if-latest (callback)
                (lambda (reply)
                  (when (eql id dsh-search--pending)
                    (setq dsh-search--pending nil)
                    (funcall callback reply)))))
      (jsonrpc-async-request server method params
                             :success-fn (if-latest on-success) :error-fn (if-latest on-error) :timeout nil))
    (setq id (dsh-search--last-id server) dsh-search--pending id)))

;;;; Text

(defun dsh-search--marked (text highlights)
  "Return a copy of TEXT with the `match' face on HIGHLIGHTS."
  (let ((text (copy-sequence text)))
    (seq-doseq (highlight highlights)
      (put-text-property (plist-get highlight :start) (plist-get highlight :end) 'face 'match text))
    text))

(defun dsh-search--detail (text time)
  "Return TEXT and TIME, which is in milliseconds, as the dim end of a line."
  (propertize (concat (and text (concat "  " (subst-char-in-string ?\n ?\s text)))
                      (format-time-string "  %F %R" (/ time 1000)) "\n")
              'face 'shadow))

(defun dsh-search--heading (session)
  "Return the line that names SESSION."
  (concat (propertize (or (plist-get session :title) "Untitled") 'face 'bold)
          (dsh-search--detail (plist-get session :cwd) (plist-get session :updatedAt))))

(defun dsh-search--snippet (hit)
  "Return the line for HIT, cut so that its first match is near the start."
  (let* ((text (dsh-search--marked (plist-get hit :snippet) (plist-get hit :highlights)))
         (start (max 0 (- (or (text-property-any 0 (length text) 'face 'match text) 0) 25))))
    (concat "  " (propertize (plist-get hit :kind) 'face 'font-lock-type-face) "  "
            (and (> start 0) "…") (substring text start) "\n")))

;;;; The list

(defvar dsh-search--query nil)
(defvar dsh-search--rows nil "Plists of :session and maybe :bestMatch.")
(defvar dsh-search--last-page nil)
(defvar dsh-search--history nil)

(defun dsh-search--query-params ()
  "Return the params that carry the query, or nil if it is blank."
  (unless (string-blank-p dsh-search--query) (list :query dsh-search--query :prefix t)))

(defun dsh-search--load (count &optional rows cursor)
  "Fetch pages until there are COUNT rows, going on from ROWS and their CURSOR."
  (let ((query (dsh-search--query-params)))
    (dsh-search--request-latest
     (if query :session/search :session/list)
     `(,@query :limit ,(min 100 (- count (length rows))) :cursor ,cursor :wait :json-false)
     (lambda (page)
       (let ((rows (append rows (seq-map (lambda (item) (if query item (list :session item)))
                                         (plist-get page :items)))))
         (if (and (plist-get page :nextCursor) (< (length rows) count))
             (dsh-search--load count rows (plist-get page :nextCursor))
           (dsh-search--show rows page (dsh-search--summary (length rows) page)))))
     (lambda (failure)
       (if (eql (plist-get failure :code) dsh-search--stale-cursor)
           (dsh-search--load count)
         (dsh-search--show nil nil (plist-get failure :message)))))))

(defun dsh-search--summary (count page)
  "Describe COUNT rows, of which PAGE brought the last."
  (concat (format "%d%s session%s" count (if (plist-get page :nextCursor) "+" "") (if (= count 1) "" "s"))
          (and (> count 0) (equal (plist-get page :match) "any") ", loose matches")
          (and (eq (plist-get page :complete) :json-false) ", still indexing")
          (and (> (plist-get page :unreadable) 0) (format ", %d unreadable" (plist-get page :unreadable)))))

(defun dsh-search--show (rows page summary)
  "List ROWS under SUMMARY, and remember PAGE for its cursor."
  (setq dsh-search--rows rows dsh-search--last-page page)
  (when (get-buffer dsh-search--buffer)
    (with-current-buffer dsh-search--buffer
      (let ((inhibit-read-only t)
            (selected (and (not (bobp)) (plist-get (get-text-property (point) 'dsh-search-row) :session)))
            (position 1))
        (erase-buffer)
        (dolist (row rows)
          (cl-destructuring-bind (&key session bestMatch) row
            (when (equal (plist-get session :id) (plist-get selected :id))
              (setq position (point)))
            (insert (propertize (concat (dsh-search--heading session) (and bestMatch (dsh-search--snippet bestMatch)))
                                'dsh-search-row row))))
        (setq header-line-format (string-replace "%" "%%" summary))
        (dsh-search--select position)))))

(defun dsh-search--select (position)
  "Select the row at POSITION, even while the minibuffer has the focus."
  (goto-char position)
  (dolist (window (get-buffer-window-list)) (set-window-point window position))
  (hl-line-highlight))

(defun dsh-search--catch-up ()
  "Search again if the index has changed and no search is under way."
  (when (and dsh-search--outdated (not dsh-search--pending) (get-buffer-window dsh-search--buffer))
    (setq dsh-search--outdated nil)
    (dsh-search--load (max dsh-search--page (length dsh-search--rows)))))

(defun dsh-search-next ()
  "Select the next session, and fetch more of them near the end."
  (interactive)
  (with-current-buffer dsh-search--buffer
    (dsh-search--select (or (next-single-property-change (point) 'dsh-search-row) (point)))
    (let ((cursor (plist-get dsh-search--last-page :nextCursor)))
      (when (and cursor (not dsh-search--pending) (< (count-lines (point) (point-max)) 10))
        (dsh-search--load (+ (length dsh-search--rows) dsh-search--page) dsh-search--rows cursor)))))

(defun dsh-search-previous ()
  "Select the previous session."
  (interactive)
  (with-current-buffer dsh-search--buffer
    (dsh-search--select (or (previous-single-property-change (point) 'dsh-search-row) 1))))

(defun dsh-search-visit ()
  "Show the conversation around the selected hit."
  (interactive)
  (let* ((row (or (with-current-buffer dsh-search--buffer (get-text-property (point) 'dsh-search-row))
                  (user-error "No session to show")))
         (session (plist-get row :session))
         (seq (plist-get (plist-get row :bestMatch) :seq))
         (result (jsonrpc-request (dsh-search--server) :session/read
                                  `( :sessionId ,(plist-get session :id) :seq ,(or seq 0) :before 50 :after 50
                                     :match ,(plist-get dsh-search--last-page :match) ,@(dsh-search--query-params))))
         (inhibit-read-only t)
         (target 1))
    (pop-to-buffer-same-window "*dsh-conversation*")
    (special-mode)
    (visual-line-mode)
    (erase-buffer)
    (insert (dsh-search--heading session) (propertize (plist-get session :id) 'face 'shadow) "\n")
    (seq-doseq (event (plist-get result :items))
      (cl-destructuring-bind (&key kind tool time text highlights truncated &allow-other-keys) event
        (insert "\n" (propertize kind 'face 'font-lock-type-face) (dsh-search--detail tool time))
        (when (eql (plist-get event :seq) seq)
          (setq target (+ (point) (or (plist-get (car (append highlights nil)) :start) 0))))
        (insert (dsh-search--marked text highlights) (if (eq truncated t) " …\n" "\n"))))
    (goto-char target)))

(define-derived-mode dsh-search-mode special-mode "dsh-search"
  "Browse the sessions that `dsh-search' found."
  (setq truncate-lines t)
  (setq-local hl-line-sticky-flag t)
  (hl-line-mode)
  (let ((timer (run-with-timer 0.5 0.5 #'dsh-search--catch-up)))
    (add-hook 'kill-buffer-hook (lambda () (cancel-timer timer)) nil t)))

(define-key dsh-search-mode-map "n" #'dsh-search-next)
(define-key dsh-search-mode-map "p" #'dsh-search-previous)
(define-key dsh-search-mode-map "s" #'dsh-search)
(define-key dsh-search-mode-map (kbd "RET") #'dsh-search-visit)

(defvar dsh-search-minibuffer-map
  (let ((map (make-sparse-keymap)))
    (set-keymap-parent map minibuffer-local-map)
    (dolist (key '("C-n" "<down>")) (define-key map (kbd key) #'dsh-search-next))
    (dolist (key '("C-p" "<up>")) (define-key map (kbd key) #'dsh-search-previous))
    map))

(defun dsh-search--set-query (query)
  "Search for QUERY, unless that is what the list is for already."
  (unless (equal query dsh-search--query)
    (setq dsh-search--query query)
    (with-current-buffer dsh-search--buffer (dsh-search--select 1))
    (dsh-search--load dsh-search--page)))

;;;###autoload
(defun dsh-search (&optional query)
  "Search dsh conversations as you type, and show the one that you choose.
From Lisp, just list the sessions that match QUERY."
  (interactive)
  (dsh-search--server)
  (pop-to-buffer-same-window dsh-search--buffer)
  (unless (derived-mode-p 'dsh-search-mode) (dsh-search-mode))
  (setq dsh-search--query nil)
  (if query
      (dsh-search--set-query query)
    (minibuffer-with-setup-hook
        (lambda ()
          (add-hook 'post-command-hook (lambda () (dsh-search--set-query (minibuffer-contents-no-properties))) nil t))
      (read-from-minibuffer "Search dsh: " nil dsh-search-minibuffer-map nil 'dsh-search--history))
    ;; RET may come before the reply to the last keystroke.
    (while (and dsh-search--pending (jsonrpc-running-p dsh-search--server))
      (accept-process-output nil 0.05))
    (dsh-search-visit)))

(provide 'dsh-search)
;;; dsh-search.el ends here
